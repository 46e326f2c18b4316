#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/sync/bcs.h>

#include "bcs/tables.h"

namespace keelson::sync {
namespace bcs {
namespace {

constexpr std::size_t most_writers = 64;

// Where a kind goes when another kind of the same type has its name. No object's name has a `_`.
Key aside(const Key& key, const Resource& resource) {
  return {key.ns, key.name + "_" + to_lower(resource.kind)};
}

Result<Json> object_in(const Change& change) {
  Result<Json> object = change.removed ? Json() : Json::parse(change.json);
  if (!object) return fail(Code::invalid, object.error().message);
  return object;
}

class BcsStore final : public Store {
 public:
  BcsStore(Endpoint endpoint, std::string env) : tables_(std::move(endpoint), std::move(env)) {}

  [[nodiscard]] std::size_t max_writers() const override { return most_writers; }

  Result<Claim> claim(const std::string& cluster, const std::string& writer) override {
    const std::int64_t epoch =
        KEELSON_TRY(tables_.note(cluster, "writer")).get("epoch").int_or() + 1;
    const Json asked = KEELSON_TRY(tables_.note(cluster, "recheck"));
    KEELSON_TRY(tables_.put_holder(cluster, {epoch, writer}));
    const std::lock_guard lock(mutex_);
    holdings_[cluster] = {.writer = writer, .rechecks = asked};
    return Claim{cluster, epoch};
  }

  Result<std::optional<Holder>> holder(const std::string& cluster) override {
    const Json data = KEELSON_TRY(tables_.note(cluster, "writer"));
    if (data.is_null()) return std::nullopt;
    return Holder{data["epoch"].int_or(), std::string(data["writer"].string_or()),
                  std::string(data["state"].string_or()),
                  parse_time(data["reported"].string_or()).value_or(Time())};
  }

  Result<std::string> open_kind(const Claim& claim, const Kind& kind) override {
    const Layout layout(tables_.env(), claim.cluster, kind.resource);
    {
      const std::lock_guard lock(mutex_);
      auto& layouts = holdings_[claim.cluster].layouts;
      for (const auto& [name, other] : layouts) {
        if (name != kind.resource.name() && other.type() == layout.type() && !other.shares_type()) {
          return fail(Code::invalid, "BCS storage knows no API groups, and " + name +
                                         " has the type " + layout.type() + " too; exclude one");
        }
      }
      layouts.insert_or_assign(kind.resource.name(), layout);
    }
    const Json stored = KEELSON_TRY(tables_.note(claim.cluster, "kind." + kind.resource.name()));
    if (stored.is_null()) KEELSON_TRY(tables_.put_position(claim.cluster, kind.resource, ""));
    return std::string(stored["position"].string_or());
  }

  // The storage reorders JSON, so stamps have no hash. `apply` skips what this has found equal.
  Result<> scan(const Claim& claim, const std::string& kind,
                const std::function<void(Stamp)>& visit) override {
    const Layout layout = KEELSON_TRY(layout_of(claim, kind));
    const auto alone = exclude_sharers(layout);
    std::unordered_map<Key, std::uint64_t> hashes;
    KEELSON_TRY(tables_.each_row(layout, [&](Key key, const Json& data) -> Result<> {
      if (layout.shares_type()) {
        if (data["kind"].string_or() != layout.resource().kind) return {};
        key.name = key.name.substr(0, key.name.find('_'));
      }
      const bool whole =
          !layout.has_watch_copy() || KEELSON_TRY(tables_.data_at(layout.watch_path(key))) == data;
      hashes[key] = whole ? hash64(data.dump()) : 0;
      visit({std::move(key)});
      return {};
    }));
    const std::lock_guard lock(mutex_);
    holdings_[claim.cluster].scanned[kind] = std::move(hashes);
    return {};
  }

  Result<std::size_t> apply(const Claim& claim, const Batch& batch) override {
    const Layout layout = KEELSON_TRY(layout_of(claim, batch.kind));
    const auto alone = exclude_sharers(layout);
    std::map<Key, const Change*> latest;
    for (const Change& change : batch.changes) latest[change.key] = &change;

    std::vector<std::vector<Call>> chains;
    for (const auto& [key, change] : latest) {
      const Json object = KEELSON_TRY(object_in(*change));
      if (batch.listed && !change->removed &&
          was_scanned(claim.cluster, batch.kind, key, layout.payload(object))) {
        continue;
      }
      const Key row = layout.shares_type() ? KEELSON_TRY(row_among_sharers(layout, key)) : key;
      chains.push_back(change->removed ? layout.remove(row) : layout.put(row, object));
    }
    KEELSON_TRY(tables_.endpoint().send_all(chains));
    if (batch.position)
      KEELSON_TRY(tables_.put_position(claim.cluster, layout.resource(), *batch.position));
    if (batch.ends_list) {
      const std::lock_guard lock(mutex_);
      holdings_[claim.cluster].scanned.erase(batch.kind);
    }
    return chains.size();
  }

  [[nodiscard]] Result<> check(const Change& change) const override {
    KEELSON_TRY(object_in(change));
    return {};
  }

  Result<std::vector<std::string>> report(const Claim& claim, const Report& report) override {
    const Json asked = KEELSON_TRY(tables_.note(claim.cluster, "recheck"));
    const std::optional<Holder> found = KEELSON_TRY(holder(claim.cluster));
    std::unique_lock lock(mutex_);
    Holding& holding = holdings_[claim.cluster];
    if (!found || found->epoch != claim.epoch || found->writer != holding.writer) {
      holding.lost = true;
      return lost_claim();
    }
    lock.unlock();
    KEELSON_TRY(tables_.put_holder(claim.cluster, {claim.epoch, found->writer, report.state}));
    lock.lock();
    std::vector<std::string> kinds;
    const Json before = std::exchange(holding.rechecks, asked);
    for (const Progress& each : report.kinds) {
      if (asked["all"] != before["all"] || asked[each.kind] != before[each.kind]) {
        kinds.push_back(each.kind);
      }
    }
    return kinds;
  }

  Result<> request_recheck(const std::string& cluster, const std::string& kind) override {
    if (KEELSON_TRY(tables_.note(cluster, kind.empty() ? "writer" : "kind." + kind)).is_null()) {
      return fail(Code::not_found, "the store has no " +
                                       (kind.empty() ? "" : quote(kind) + " of ") + "cluster " +
                                       quote(cluster));
    }
    Json asked = KEELSON_TRY(tables_.note(cluster, "recheck"));
    asked[kind.empty() ? "all" : kind] = random_suffix(10);
    return tables_.put_note(cluster, "recheck", std::move(asked));
  }

  // Row by row: a batch DELETE whose body gets lost on the way ignores its bounds.
  Result<> remove_cluster(const std::string& cluster) override {
    const Layout notes = tables_.notes_of(cluster);
    std::vector<Layout> layouts;
    bool known = false;
    KEELSON_TRY(tables_.each_row(notes, [&](const Key& key, const Json& data) -> Result<> {
      known = true;
      if (!key.name.starts_with("kind.")) return {};
      layouts.emplace_back(tables_.env(), cluster,
                           Resource{.group = std::string(data["group"].string_or()),
                                    .kind = std::string(data["kind"].string_or()),
                                    .plural = std::string(data["plural"].string_or()),
                                    .namespaced = data["namespaced"].bool_or()});
      return {};
    }));
    if (!known) return fail(Code::not_found, "the store has no cluster " + quote(cluster));
    KEELSON_TRY(tables_.endpoint().send_all({notes.remove({.name = "writer"})}));
    layouts.push_back(notes);
    for (const Layout& layout : layouts) {
      std::vector<std::vector<Call>> chains;
      KEELSON_TRY(tables_.each_row(layout, [&](const Key& row, const Json& /*data*/) -> Result<> {
        chains.push_back(layout.remove(row));
        return {};
      }));
      KEELSON_TRY(tables_.endpoint().send_all(chains));
    }
    return {};
  }

 private:
  struct Holding {
    std::string writer;
    bool lost = false;
    Json rechecks;
    std::map<std::string, Layout> layouts;
    std::map<std::string, std::unordered_map<Key, std::uint64_t>> scanned;  // While listing.
  };

  static Failure lost_claim() {
    return fail(Code::conflict, "another writer has claimed the cluster, or it was removed");
  }

  Result<Layout> layout_of(const Claim& claim, const std::string& kind) {
    const std::lock_guard lock(mutex_);
    const Holding& holding = holdings_[claim.cluster];
    if (holding.lost) return lost_claim();
    const auto found = holding.layouts.find(kind);
    if (found == holding.layouts.end()) return fail(Code::invalid, quote(kind) + " is not open");
    return found->second;
  }

  bool was_scanned(const std::string& cluster, const std::string& kind, const Key& key,
                   const Json& data) {
    const std::uint64_t hash = hash64(data.dump());
    const std::lock_guard lock(mutex_);
    const auto& hashes = holdings_[cluster].scanned[kind];
    const auto found = hashes.find(key);
    return found != hashes.end() && found->second == hash;
  }

  // Pages go by offset, so another kind's write would make a scan skip rows.
  std::unique_lock<std::mutex> exclude_sharers(const Layout& layout) {
    return layout.shares_type() ? std::unique_lock(sharers_mutex_) : std::unique_lock<std::mutex>();
  }

  Result<Key> row_among_sharers(const Layout& layout, const Key& key) const {
    const Key other = aside(key, layout.resource());
    const Json holder = KEELSON_TRY(tables_.data_at(layout.row_path(key)));
    if (!holder.is_null())
      return holder["kind"].string_or() == layout.resource().kind ? key : other;
    return KEELSON_TRY(tables_.data_at(layout.row_path(other))).is_null() ? key : other;
  }

  Tables tables_;
  std::mutex sharers_mutex_;
  std::mutex mutex_;
  std::map<std::string, Holding> holdings_;
};

}  // namespace
}  // namespace bcs

Result<std::unique_ptr<Store>> open_bcs_store(const std::string& url) {
  constexpr std::string_view prefix = "bcs+";
  if (!url.starts_with(prefix)) {
    return fail(Code::invalid, "BCS storage has a URL such as bcs+http://HOST:PORT?env=k8s");
  }
  auto endpoint = KEELSON_TRY(bcs::Endpoint::open(url.substr(prefix.size()), "env"));
  std::string env = endpoint.own_parameter().empty() ? "k8s" : endpoint.own_parameter();
  if (env != "k8s" && env != "mesos") {
    return fail(Code::invalid, "env is " + quote(env) + ", but must be k8s or mesos");
  }
  return std::make_unique<bcs::BcsStore>(std::move(endpoint), std::move(env));
}

void register_bcs_store() {
  for (const char* scheme : {"bcs+http", "bcs+https"}) {
    register_store(scheme, [](const std::string& url, const StoreOptions& /*options*/) {
      return open_bcs_store(url);
    });
  }
}

}  // namespace keelson::sync
