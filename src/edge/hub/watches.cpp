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
    const auto pass_on = [this, kind](const std::function<void(Kind, const Object&)>& to) {
      return [this, kind, to](const Object& object) {
        if (serves(kind, object)) to(kind, object);
      };
    };
    const auto put = pass_on(feed.put);
    // A cache of several namespaces wouldn't say how far the watch of each has come.
    for (const std::string& ns : namespaces_for(kind)) {
      Source& source = sources_[index][ns];
      if (source.cache) continue;
      if (kind == Kind::pod) source.field_selector = "spec.nodeName!=";
      // Pods are many, and cost the API server far less if they come from its own cache.
      const ListOptions which{.field_selector = source.field_selector,
                              .resource_version = kind == Kind::pod ? "0" : "",
                              .page_size = 2000};
      source.cache = std::make_unique<Informer>(
          list_watch(as_json, resource_of(kind), ns, which), resource_of(kind),
          CacheOptions{.transform = Transform::drop_managed_fields()});
      subscriptions_.push_back(source.cache->subscribe_objects(
          {.added = put,
           .updated = [put](const Object& /*before*/, const Object& after) { put(after); },
           .deleted = pass_on(feed.remove)}));
    }
  }
}

Result<> Watches::wait_synced(const std::stop_token& stop) {
  for (std::size_t index = 0; index < kind_count; ++index) {
    const auto kind = static_cast<Kind>(index);
    Result<> synced;
    for (const auto& [ns, source] : sources_[index]) {
      if (synced) synced = source.cache->wait_synced(stop, std::chrono::minutes(10));
    }
    const bool recent_kind = kind == Kind::resource_claim || kind == Kind::service_cidr;
    if (recent_kind && failed_with(synced, Code::not_found)) {
      log::info("this cluster lacks a kind, so nodes get none of it",
                {{"resource", resource_of(kind).name()}});
      sources_[index].clear();
    } else {
      KEELSON_TRY(synced);
    }
  }
  return wait_fed(stop);
}

Result<> Watches::wait_fed(const std::stop_token& stop) const {
  for (const Subscription& subscription : subscriptions_) {
    if (!subscription.wait_caught_up(stop)) return fail(Code::cancelled, "stopped");
  }
  return {};
}

Object Watches::get(const Id& id) const {
  const Sources& all = sources(id.kind);
  const auto at = all.contains("") ? all.begin() : all.find(id.key.ns);
  return at == all.end() ? Object() : at->second.cache->get_object(id.key);
}

std::optional<Error> Watches::trouble() const {
  for (const Kind kind : vital_kinds) {
    for (const auto& [ns, source] : sources(kind)) {
      if (auto error = source.cache->last_error()) return error;
    }
  }
  return std::nullopt;
}

std::vector<std::string> Watches::namespaces_for(Kind kind) const {
  if (!resource_of(kind).namespaced || scope_.namespaces.empty()) return {""};
  std::vector<std::string> namespaces = scope_.namespaces;
  if (kind == Kind::service || kind == Kind::endpoint_slice) namespaces.emplace_back("default");
  return namespaces;
}

// Outside the chosen namespaces, only the API server's own Service matters.
bool Watches::serves(Kind kind, const Object& object) const {
  if (kind == Kind::name_space) return object.name() == "default" || scope_.covers(object.name());
  if (object.ns().empty() || scope_.covers(object.ns())) return true;
  return object.name() == "kubernetes";
}

}  // namespace keelson::edge::hub
