#include "hub/watches.h"

#include <algorithm>

#include <keelson/core/log.h>

namespace keelson::edge::hub {

bool Scope::covers(std::string_view ns) const {
  return namespaces.empty() || std::ranges::find(namespaces, ns) != namespaces.end();
}

void Watches::start(const Client& client, const Feed& feed) {
  const Client as_json = client.with_json();
  for (std::size_t index = 0; index < kind_count; ++index) {
    const auto kind = static_cast<Kind>(index);
    if (only_for_cluster_network(kind) && !scope_.cluster_network) continue;
    caches_[index] = std::make_unique<Informer>(as_json, resource_of(kind), options_for(kind));
    const auto pass_on = [this, kind](const std::function<void(Kind, const Object&)>& to) {
      return [this, kind, to](const Object& object) {
        if (serves(kind, object)) to(kind, object);
      };
    };
    const auto put = pass_on(feed.put);
    subscriptions_.push_back(caches_[index]->subscribe_objects(
        {.added = put,
         .updated = [put](const Object& /*before*/, const Object& after) { put(after); },
         .deleted = pass_on(feed.remove)}));
  }
}

Result<> Watches::wait_synced(const std::stop_token& stop) {
  for (std::size_t index = 0; index < kind_count; ++index) {
    if (!caches_[index]) continue;
    const auto kind = static_cast<Kind>(index);
    const Result<> synced = caches_[index]->wait_synced(stop, std::chrono::minutes(10));
    const bool recent_kind = kind == Kind::resource_claim || kind == Kind::service_cidr;
    if (recent_kind && failed_with(synced, Code::not_found)) {
      log::info("this cluster lacks a kind, so nodes get none of it",
                {{"resource", resource_of(kind).name()}});
      caches_[index].reset();
    } else {
      KEELSON_TRY(synced);
    }
  }
  for (const Subscription& subscription : subscriptions_) {
    if (!subscription.wait_caught_up(stop)) return fail(Code::cancelled, "stopped");
  }
  return {};
}

Object Watches::get(const Id& id) const {
  const auto& cache = caches_[static_cast<std::size_t>(id.kind)];
  return cache ? cache->get_object(id.key) : Object();
}

std::optional<Error> Watches::trouble() const {
  for (const Kind kind : {Kind::pod, Kind::config_map, Kind::secret}) {
    if (auto error = caches_[static_cast<std::size_t>(kind)]->last_error()) return error;
  }
  return std::nullopt;
}

CacheOptions Watches::options_for(Kind kind) const {
  CacheOptions options{.transform = Transform::drop_managed_fields(), .page_size = 2000};
  if (kind == Kind::pod) options.field_selector = "spec.nodeName!=";
  if (resource_of(kind).namespaced) options.namespaces = scope_.namespaces;
  if ((kind == Kind::service || kind == Kind::endpoint_slice) && !scope_.covers("default")) {
    options.namespaces.emplace_back("default");
  }
  return options;
}

// Outside the chosen namespaces, only the API server's own Service matters.
bool Watches::serves(Kind kind, const Object& object) const {
  if (kind == Kind::name_space) return object.name() == "default" || scope_.covers(object.name());
  if (object.ns().empty() || scope_.covers(object.ns())) return true;
  return object.name() == "kubernetes";
}

}  // namespace keelson::edge::hub
