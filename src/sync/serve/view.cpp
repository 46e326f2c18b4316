#include "view.h"

#include <algorithm>
#include <thread>

#include <keelson/client/discovery.h>
#include <keelson/core/text.h>

namespace keelson::sync::serve {
namespace {

template <class Read>
auto read_within(std::optional<Duration> timeout, const std::stop_token& stop, const Read& read)
    -> decltype(read(stop)) {
  if (!timeout) return read(stop);
  std::stop_source limited;
  const std::stop_callback forward(stop, [&] { limited.request_stop(); });
  const std::jthread timer([&](const std::stop_token& done) {
    if (Clock::system().sleep_for(*timeout, done)) limited.request_stop();
  });
  auto result = read(limited.get_token());
  if (result || !limited.stop_requested() || stop.stop_requested()) return result;
  return fail(Code::timeout, "the search took over " + format_duration(*timeout) +
                                 "; narrow it by cluster, namespace or label");
}

std::string what_there_is(const Words& names) {
  return names.empty() ? "it has none yet" : "it has " + joined(names, ", ");
}

}  // namespace

Result<View> View::open(Reader& reader, Grant grant, std::stop_token stop,
                        std::optional<Duration> timeout) {
  View view;
  view.reader_ = &reader;
  view.grant_ = std::move(grant);
  view.stop_ = std::move(stop);
  view.timeout_ = timeout;
  view.catalog_ = KEELSON_TRY(reader.catalog());
  view.keep_clusters(view.grant_.clusters);
  if (!view.grant_.namespaces.empty()) {
    // A writer's errors may name objects of any namespace.
    for (ClusterStatus& cluster : view.catalog_.clusters) {
      cluster.message.clear();
      for (KindStatus& status : cluster.kinds) status.progress.message.clear();
    }
  }
  return view;
}

void View::keep_clusters(const Words& clusters) {
  if (!clusters.empty()) {
    narrowed_ = true;
    std::erase_if(catalog_.clusters, [&](const auto& one) { return !has_word(clusters, one.id); });
  }
  kinds_.clear();
  for (const ClusterStatus& cluster : catalog_.clusters) {
    for (const KindStatus& status : cluster.kinds) {
      if (std::ranges::count(kinds_, status.kind.resource, &Kind::resource) == 0) {
        kinds_.push_back(status.kind);
      }
    }
  }
  // Built-in groups first, so that no custom kind takes over a name such as `services`.
  const auto rank = [](const Resource& resource) {
    const bool custom = find_builtin_resource(resource.api_version(), resource.kind) == nullptr;
    return std::tuple(custom, resource.group, resource.plural, resource.version);
  };
  std::ranges::sort(kinds_, {}, [&](const Kind& one) { return rank(one.resource); });
}

Words View::cluster_ids() const {
  Words ids;
  for (const ClusterStatus& cluster : catalog_.clusters) ids.push_back(cluster.id);
  return ids;
}

Result<> View::narrow(const Words& clusters) {
  const Words known = cluster_ids();
  for (const std::string& id : clusters) {
    if (has_word(known, id)) continue;
    return fail(Code::not_found,
                "the mirror has no cluster " + quote(id) + "; " + what_there_is(known));
  }
  if (!clusters.empty()) keep_clusters(clusters);
  return {};
}

Result<bool> View::still_whole() const {
  const Catalog now = KEELSON_TRY(reader_->catalog());
  return std::ranges::all_of(catalog_.clusters, [&](const ClusterStatus& cluster) {
    return std::ranges::count(now.clusters, cluster.id, &ClusterStatus::id) > 0;
  });
}

const Kind* View::kind(std::string_view name) const {
  const auto found =
      std::ranges::find(kinds_, name, [](const Kind& one) { return one.resource.name(); });
  return found == kinds_.end() ? nullptr : &*found;
}

Failure View::unknown_kind(std::string_view name) const {
  return fail(Code::not_found,
              "the mirror has no kind " + quote(name) + "; " + what_there_is(names_of(kinds_)));
}

Result<std::vector<Kind>> View::resolve(std::string_view names) const {
  Discovery discovery;
  for (const Kind& one : kinds_) {
    discovery.resources.push_back({one.resource, one.singular, one.short_names});
  }
  std::vector<Kind> resolved;
  const auto add = [&](const Kind& one) {
    if (!has_word(names_of(resolved), one.resource.name())) resolved.push_back(one);
  };
  for (const std::string& name : comma_separated(names)) {
    if (const auto resource = discovery.find(name)) {
      add(*kind(resource->name()));
      continue;
    }
    const auto belongs = [&](const Kind& one) { return has_word(one.categories, name); };
    if (std::ranges::none_of(kinds_, belongs)) return unknown_kind(name);
    for (const Kind& one : kinds_) {
      if (belongs(one)) add(one);
    }
  }
  if (resolved.empty()) return unknown_kind(names);
  return resolved;
}

Result<> View::confine_clusters(Filter& filter) const {
  if (!narrowed_) return {};
  if (catalog_.clusters.empty()) {
    return fail(Code::forbidden, "none of the clusters of " + quote(grant_.name) + " is mirrored");
  }
  const Words known = cluster_ids();
  for (const std::string& id : filter.clusters) {
    if (!has_word(known, id)) return fail(Code::forbidden, "may not read the cluster " + quote(id));
  }
  if (filter.clusters.empty()) filter.clusters = known;
  return {};
}

Result<> View::confine(Filter& filter) const {
  KEELSON_TRY(confine_clusters(filter));
  if (grant_.namespaces.empty()) return {};
  const auto refuse = [&] {
    return fail(Code::forbidden, quote(grant_.name) + " may read only the namespaces " +
                                     joined(grant_.namespaces, ", "));
  };
  const auto granted = [&](const std::string& ns) { return has_word(grant_.namespaces, ns); };
  if (filter.kinds == Words{"namespaces"}) {
    if (!std::ranges::all_of(filter.names, granted)) return refuse();
    if (filter.names.empty()) filter.names = grant_.namespaces;
    return {};
  }
  const auto cluster_scoped = [&](const std::string& name) {
    const Kind* found = kind(name);
    return found != nullptr && !found->resource.namespaced;
  };
  if (!filter.kinds.empty() && std::ranges::all_of(filter.kinds, cluster_scoped)) return refuse();
  if (!std::ranges::all_of(filter.namespaces, granted)) return refuse();
  if (filter.namespaces.empty()) filter.namespaces = grant_.namespaces;
  return {};
}

Result<Page> View::find(Query query) const {
  KEELSON_TRY(confine(query.filter));
  return read_within(timeout_, stop_, [&](const auto& stop) { return reader_->find(query, stop); });
}

Result<HistoryPage> View::history(HistoryQuery query) const {
  KEELSON_TRY(confine(query.filter));
  return read_within(timeout_, stop_,
                     [&](const auto& stop) { return reader_->history(query, stop); });
}

Result<std::vector<Gap>> View::gaps(const Words& kinds) const {
  Filter filter{.kinds = kinds};
  KEELSON_TRY(confine_clusters(filter));
  return reader_->gaps(filter);
}

Json View::object_of(const Record& record, std::string_view json) const {
  Result<Json> parsed = Json::parse(json);
  Json object;
  if (parsed) {
    object = *std::move(parsed);
  } else if (!json.empty()) {
    // One such object must neither fail a whole list nor pass for an empty one.
    object["metadata"]["annotations"]["keelson.dev/not-shown"] = parsed.error().message;
  }
  // A source need not be Kubernetes, and clients need these fields.
  if (const Kind* found = kind(record.kind)) {
    if (!object.contains("apiVersion")) object["apiVersion"] = found->resource.api_version();
    if (!object.contains("kind")) object["kind"] = found->resource.kind;
  }
  object["metadata"]["name"] = record.key.name;
  if (!record.key.ns.empty()) object["metadata"]["namespace"] = record.key.ns;
  return object;
}

Words names_of(const std::vector<Kind>& kinds) {
  Words names;
  for (const Kind& kind : kinds) {
    if (!has_word(names, kind.resource.name())) names.push_back(kind.resource.name());
  }
  return names;
}

void mark_cluster(Json& object, const std::string& cluster) {
  object["metadata"]["annotations"]["shadow.clusterpedia.io/cluster-name"] = cluster;
}

}  // namespace keelson::sync::serve
