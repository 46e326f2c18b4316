#include <algorithm>
#include <map>
#include <mutex>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/sync/kubernetes.h>

#include "engine/choice.h"

namespace keelson::sync {
namespace engine {
namespace {

constexpr std::chrono::seconds unwatchable_interval{60};
constexpr std::chrono::seconds lookup_timeout{15};

bool holds_secrets(const Resource& resource) { return resource.name() == "secrets"; }

// A position is `VERSION@SCOPE`.
std::string_view version_in(std::string_view position) {
  return position.substr(0, position.find('@'));
}

class KubernetesSource final : public Source {
 public:
  KubernetesSource(const Client& client, KubernetesOptions options)
      : client_(client.with_json()), options_(std::move(options)) {}

  Result<Offer> discover(const std::stop_token& stop) override {
    Discovery discovery = KEELSON_TRY(Discovery::fetch(client_, stop));
    Offer offer = choose_kinds(discovery, options_);
    for (Kind& kind : offer.kinds) kind.details = columns_of(kind.resource, stop);
    if (const auto version = get_json({.path = "/version"}, stop)) {
      offer.details = Json::object({{"version", *version}}).dump();
    }
    const std::lock_guard lock(mutex_);
    discovery_ = std::move(discovery);
    return offer;
  }

  Result<std::string> list(const Resource& resource, const EachObject& each,
                           const std::stop_token& stop) override {
    const std::string scope = KEELSON_TRY(scope_of(resource, stop));
    const auto pass_on = [&](const Object& object) -> Result<> {
      return each(KEELSON_TRY(change_of(resource, object)));
    };
    const std::string version =
        KEELSON_TRY(client_.list_each(resource, ns_of(resource), {}, pass_on, stop));
    return version.empty() || !can_watch(resource) ? "" : version + scope;
  }

  Result<> watch(const Resource& resource, const std::string& position, const EachEvent& each,
                 const std::stop_token& stop) override {
    if (position.empty()) {
      Clock::system().sleep_for(unwatchable_interval, stop);
      return {};
    }
    const std::string scope = KEELSON_TRY(scope_of(resource, stop));
    if (!position.ends_with(scope)) {
      return fail(Code::expired, "the cluster, API version, namespace or redaction has changed");
    }
    // A server that was restored from a backup accepts a watch from its future, and says nothing.
    const Json page = KEELSON_TRY(first_page(resource, stop));
    const auto latest = parse_int(page["metadata"]["resourceVersion"].string_or());
    if (const auto ours = parse_int(version_in(position)); latest && ours && *ours > *latest) {
      return fail(Code::expired, "the cluster has gone back to an earlier state");
    }

    const WatchOptions from{.resource_version = std::string(version_in(position))};
    Watch<> events = KEELSON_TRY(client_.watch(resource, ns_of(resource), from, stop));
    KEELSON_TRY(each({}));
    while (const auto seen = KEELSON_TRY(events.next(stop))) {
      const std::string version(seen->object.resource_version());
      Event event{.position = version + scope, .backlog = latest && parse_int(version) <= latest};
      if (seen->type != EventType::bookmark) {
        event.change = KEELSON_TRY(change_of(resource, seen->object));
        event.change->removed = seen->type == EventType::deleted;
      }
      KEELSON_TRY(each(std::move(event)));
    }
    return {};
  }

  [[nodiscard]] bool is_ahead(std::string_view version, std::string_view position) const override {
    const auto state = parse_int(version);
    const auto reached = parse_int(version_in(position));
    return state && reached && *state > *reached;
  }

  bool is_gone(const Resource& resource, const std::stop_token& stop) override {
    {
      const std::lock_guard lock(mutex_);
      const auto same = [&](const DiscoveredResource& entry) {
        return entry.resource.name() == resource.name();
      };
      if (std::ranges::any_of(discovery_.resources, same)) return false;
    }
    // Discovery is incomplete while a server starts, or an aggregated one is down.
    return failed_with(first_page(resource, stop), Code::not_found);
  }

 private:
  [[nodiscard]] std::string ns_of(const Resource& resource) const {
    return resource.namespaced ? options_.ns : "";
  }

  bool can_watch(const Resource& resource) {
    const std::lock_guard lock(mutex_);
    const auto entry =
        std::ranges::find(discovery_.resources, resource, &DiscoveredResource::resource);
    return entry == discovery_.resources.end() || std::ranges::count(entry->verbs, "watch") > 0;
  }

  [[nodiscard]] Result<Json> get_json(const RawRequest& request,
                                      const std::stop_token& stop) const {
    const auto response = KEELSON_TRY(client_.with_timeout(lookup_timeout).request(request, stop));
    return Json::parse(response.body);
  }

  [[nodiscard]] Result<Json> first_page(const Resource& resource,
                                        const std::stop_token& stop) const {
    std::string path = resource.group.empty() ? "/api" : "/apis/";
    path += net::percent_encode(resource.group) + "/" + net::percent_encode(resource.version);
    if (!ns_of(resource).empty()) path += "/namespaces/" + net::percent_encode(options_.ns);
    return get_json({.path = path + "/" + net::percent_encode(resource.plural),
                     .query = {{"limit", "1"}},
                     .accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,"
                               "application/json"},
                    stop);
  }

  // All that decides which bytes a list gives. The UID of kube-system tells clusters apart.
  [[nodiscard]] Result<std::string> scope_of(const Resource& resource,
                                             const std::stop_token& stop) const {
    const auto system = get_json({.path = "/api/v1/namespaces/kube-system"}, stop);
    if (!system && system.error().code != Code::forbidden &&
        system.error().code != Code::not_found) {
      return fail(system.error());
    }
    const Json scope =
        Json::array({system.value_or(Json()).get("metadata")["uid"], resource.version,
                     ns_of(resource), holds_secrets(resource) && options_.secret_values});
    return "@" + short_hash(scope.dump(), 8);
  }

  [[nodiscard]] Result<Change> change_of(const Resource& resource, const Object& object) const {
    Change change{object.key(), std::string(object.uid()), std::string(object.resource_version())};
    if (holds_secrets(resource) && !options_.secret_values) {
      Json secret = KEELSON_TRY(object.json());
      redact_secret(secret);
      change.json = secret.dump();
      return change;
    }
    change.json = object.bytes();
    // The items of a built-in list don't name their type. This is how a watch does.
    if (change.json.starts_with(R"({"metadata":)")) {
      const std::string type = R"({"kind":)" + Json(resource.kind).dump() + R"(,"apiVersion":)" +
                               Json(resource.api_version()).dump() + ",";
      std::string whole;
      whole.reserve(type.size() + change.json.size());
      change.json = std::move(whole.append(type).append(change.json, 1));
    }
    return change;
  }

  // Readers print a custom kind with the columns of its definition, if we may read that.
  std::string columns_of(const Resource& resource, const std::stop_token& stop) {
    if (find_builtin_resource(resource.api_version(), resource.kind) != nullptr) return {};
    const std::string key = resource.name() + "/" + resource.version;
    {
      const std::lock_guard lock(mutex_);
      if (const auto known = columns_.find(key); known != columns_.end()) return known->second;
    }
    const auto definition =
        get_json({.path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" +
                          net::percent_encode(resource.name())},
                 stop);
    std::string details;
    if (definition) {
      for (const Json& version : (*definition)["spec"]["versions"].items()) {
        const Json& columns = version["additionalPrinterColumns"];
        if (version["name"].string_or() != resource.version || columns.empty()) continue;
        details = Json::object({{"columns", columns}}).dump();
      }
    }
    const std::lock_guard lock(mutex_);
    return columns_[key] = details;
  }

  Client client_;
  KubernetesOptions options_;
  std::mutex mutex_;
  Discovery discovery_;
  std::map<std::string, std::string> columns_;
};

}  // namespace
}  // namespace engine

std::shared_ptr<Source> kubernetes_source(const Client& client, KubernetesOptions options) {
  return std::make_shared<engine::KubernetesSource>(client, std::move(options));
}

}  // namespace keelson::sync
