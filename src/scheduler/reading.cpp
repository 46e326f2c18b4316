#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "backend.h"
#include "filter.h"

namespace keelson::scheduler::detail {
namespace {

/// Where a page ended. It needs no memory of ours, so another process can carry on from it.
struct Continuation {
  std::string version;
  Key last;

  static constexpr int format = 1;

  [[nodiscard]] std::string token(Kind kind) const {
    return base64_encode(
        Json::array({format, info(kind).name, version, last.ns, last.name}).dump());
  }

  static Result<Continuation> parse(Kind kind, const std::string& token) {
    const Json parts = Json::parse(base64_decode(token).value_or("")).value_or(Json());
    if (parts[0] != format || parts[1] != info(kind).name) {
      return fail(Code::invalid, "the continue token is not from such a list; start without one");
    }
    return Continuation{std::string(parts[2].string_or()),
                        {std::string(parts[3].string_or()), std::string(parts[4].string_or())}};
  }
};

}  // namespace

Result<Key> locate(const Backend& backend, Kind kind, const std::string& ns,
                   const std::string& name) {
  if (name.empty()) return fail(Code::invalid, "a name is required");
  if (!info(kind).namespaced) return Key{"", name};
  if (ns == all_namespaces) return fail(Code::invalid, "only lists and watches span namespaces");
  return Key{ns.empty() ? backend.connection.ns : ns, name};
}

Query query_of(const Backend& backend, Kind kind, const std::string& ns, const Options& options) {
  Query query{.kind = kind};
  if (info(kind).namespaced && ns != all_namespaces)
    query.ns = ns.empty() ? backend.connection.ns : ns;
  if (backend.adapter->speaks_kubernetes()) {
    query.label_selector = options.label_selector;
    query.field_selector = options.field_selector;
  }
  return query;
}

Json stamped(Json manifest) {
  if (manifest.get("metadata")["resourceVersion"].string_or().empty()) {
    const std::string version = short_hash(manifest.dump());
    manifest["metadata"]["resourceVersion"] = version;
  }
  return manifest;
}

Result<Json> get_manifest(Backend& backend, Kind kind, const Key& key, const Call& call) {
  return stamped(KEELSON_TRY(backend.adapter->get(kind, key, call)));
}

Result<Snapshot> take_snapshot(Backend& backend, const Query& query, const Call& call) {
  Page<> page = KEELSON_TRY(backend.adapter->list(query, call));
  Snapshot snapshot{.version = page.resource_version, .position = page.resource_version};
  for (Json& item : page.items) {
    Key key = key_of(item);
    snapshot.manifests[std::move(key)] = stamped(std::move(item)).dump();
  }
  if (backend.adapter->speaks_kubernetes()) return snapshot;
  std::uint64_t hash = 0;
  for (const auto& entry : snapshot.manifests) hash = hash64(entry.second, hash);
  snapshot.version = short_hash(std::to_string(hash), 13);
  return snapshot;
}

Result<Page<>> list_manifests(Backend& backend, const Query& query, const Options& options,
                              const Call& call) {
  const Filter filter = KEELSON_TRY(Filter::parse(query.kind, options));
  if (options.limit < 0) return fail(Code::invalid, "a limit can't be negative");
  if (backend.adapter->speaks_kubernetes()) {
    Query paged = query;
    paged.limit = options.limit;
    paged.continue_token = options.continue_token;
    paged.resource_version = options.resource_version;
    return backend.adapter->list(paged, call);
  }

  Continuation from;
  std::shared_ptr<const Snapshot> snapshot;
  if (!options.continue_token.empty()) {
    from = KEELSON_TRY(Continuation::parse(query.kind, options.continue_token));
    snapshot = backend.snapshots.find(query, from.version);
  }
  if (!snapshot) {
    snapshot = std::make_shared<Snapshot>(KEELSON_TRY(take_snapshot(backend, query, call)));
    backend.snapshots.keep(query, snapshot);
  }

  Page<> page{.resource_version = from.version.empty() ? snapshot->version : from.version};
  const auto end = snapshot->manifests.end();
  for (auto entry = snapshot->manifests.upper_bound(from.last); entry != end; ++entry) {
    Json manifest = KEELSON_TRY(Json::parse(entry->second));
    if (!filter.matches(manifest)) continue;
    if (options.limit > 0 && std::ssize(page.items) == options.limit) {
      page.continue_token =
          Continuation{page.resource_version, key_of(page.items.back())}.token(query.kind);
      break;
    }
    page.items.push_back(std::move(manifest));
  }
  return page;
}

}  // namespace keelson::scheduler::detail
