#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/sync/backends.h>

#include "engine/choice.h"

namespace keelson::sync {
namespace backends {
namespace {

// Between two bookmarks the store holds a state that no watch can start from.
constexpr std::string_view unsettled = "unsettled";

Discovery neutral_discovery() {
  Discovery discovery;
  for (const scheduler::KindInfo& kind : scheduler::kinds) {
    DiscoveredResource& entry = discovery.resources.emplace_back();
    entry.resource = *find_builtin_resource(kind.api_version, kind.name);
    entry.singular = to_lower(kind.name);
    entry.short_names = {std::string(kind.short_name)};
    entry.verbs = {"list", "watch"};
    if (kind.namespaced && kind.kind != scheduler::Kind::config) entry.categories = {"all"};
  }
  return discovery;
}

void redact_variable(Json& config) {
  // One that came from `kubectl get` has a copy of itself in an annotation.
  redact_secret(config);
  if (!config.get("metadata")["annotations"].empty()) {
    for (auto& [key, value] : config["metadata"]["annotations"].edit_members()) {
      // A Secret has no such field, so a copy still holds it.
      if (value.string_or().find("binaryData") != std::string_view::npos) value = "REDACTED";
    }
  }
  for (const auto& [field, with] : {std::pair("data", std::string("REDACTED")),
                                    std::pair("binaryData", base64_encode("REDACTED"))}) {
    if (!config.contains(field)) continue;
    for (auto& [key, value] : config[field].edit_members()) value = with;
  }
}

class BackendSource final : public Source {
 public:
  BackendSource(scheduler::Scheduler backend, KubernetesOptions options)
      : backend_(std::move(backend)),
        options_(std::move(options)),
        redacts_(backend_.backend() == "nomad" && !options_.secret_values),
        scope_("@" + short_hash(Json::array({backend_.backend(), backend_.connection().server,
                                             options_.ns, redacts_})
                                    .dump(),
                                8)) {}

  Result<Offer> discover(const std::stop_token& stop) override {
    const std::string version = KEELSON_TRY(backend_.version({.stop = stop}));
    Offer offer = engine::choose_kinds(neutral_discovery(), options_);
    offer.details = Json::object({{"backend", backend_.backend()},
                                  {"version", Json::object({{"gitVersion", version}})}})
                        .dump();
    return offer;
  }

  Result<std::string> list(const Resource& resource, const EachObject& each,
                           const std::stop_token& stop) override {
    auto page = KEELSON_TRY(objects_of(resource).list({.stop = stop}));
    for (Json& manifest : page.items) KEELSON_TRY(each(change_of(std::move(manifest))));
    return page.resource_version + scope_;
  }

  Result<> watch(const Resource& resource, const std::string& position, const EachEvent& each,
                 const std::stop_token& stop) override {
    using scheduler::Change;
    if (!position.ends_with(scope_)) {
      return fail(Code::expired, position == unsettled
                                     ? "it was interrupted among changes"
                                     : "the server, namespace or redaction has changed");
    }
    auto changes = KEELSON_TRY(objects_of(resource).watch(
        {.resource_version = position.substr(0, position.size() - scope_.size()),
         .bookmarks = true,
         .stop = stop}));
    KEELSON_TRY(each({}));
    while (auto seen = changes.next()) {
      if (seen->type == Change::error) return fail(seen->error);
      Event event{.position = seen->resource_version + scope_};
      if (seen->type != Change::bookmark) {
        event = {change_of(std::move(seen->object)), std::string(unsettled)};
        event.change->removed = seen->type == Change::deleted;
      }
      KEELSON_TRY(each(std::move(event)));
    }
    return {};
  }

 private:
  [[nodiscard]] scheduler::Objects<Json> objects_of(const Resource& resource) const {
    return backend_.manifests(*scheduler::find_kind(resource.kind),
                              options_.ns.empty() ? scheduler::all_namespaces : options_.ns);
  }

  // Without a version: these have no order, but a store would take one that is a number to have.
  [[nodiscard]] Change change_of(Json manifest) const {
    if (redacts_ && manifest.get("kind") == "ConfigMap") redact_variable(manifest);
    return {.key = scheduler::key_of(manifest),
            .uid = std::string(manifest.get("metadata")["uid"].string_or()),
            .json = manifest.dump()};
  }

  scheduler::Scheduler backend_;
  KubernetesOptions options_;
  bool redacts_;
  std::string scope_;
};

}  // namespace
}  // namespace backends

std::shared_ptr<Source> backend_source(scheduler::Scheduler backend, KubernetesOptions options) {
  return std::make_shared<backends::BackendSource>(std::move(backend), std::move(options));
}

}  // namespace keelson::sync
