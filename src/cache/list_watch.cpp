#include <atomic>
#include <memory>

#include <keelson/api/object_parts.h>
#include <keelson/cache/list_watch.h>
#include <keelson/core/clock.h>

namespace keelson {
namespace {

// The server calls it a PartialObjectMetadata, which would end up in owner references and events.
Result<Object> under_own_kind(const Resource& resource, const Object& metadata) {
  if (metadata.encoding() == Encoding::protobuf &&
      find_builtin_resource(resource.api_version(), resource.kind) != nullptr) {
    return Object::from_protobuf(resource.api_version(), resource.kind, metadata.bytes());
  }
  Json json = KEELSON_TRY(metadata.json());
  json["apiVersion"] = resource.api_version();
  json["kind"] = resource.kind;
  return Object::from_json(json).map(detail::ObjectAccess::as_partial);
}

// A server that has just started forbids everything until it has read its roles, even `/readyz`.
// Some never allow that path, hence the limit.
void await_readiness(const Client& client, const std::stop_token& stop) {
  constexpr std::chrono::seconds patience{10};
  Clock& clock = Clock::system();
  for (const Instant deadline = clock.after(patience); clock.now() < deadline;) {
    const auto ready = client.with_timeout(patience).request({.path = "/readyz"}, stop);
    if (ready || ready.error().code == Code::not_found) return;
    if (!clock.sleep_for(std::chrono::milliseconds(250), stop)) return;
  }
}

}  // namespace

ListWatch list_watch(const Client& client, const Resource& resource, const std::string& ns,
                     const ListOptions& which) {
  ListWatch source;
  const auto has_read = std::make_shared<std::atomic<bool>>(false);
  source.list = [=, expired = false, forbidden = false](const ListWatch::EachItem& each,
                                                        std::stop_token stop) mutable {
    ListOptions options = which;
    // A list that follows another, or a stream, must not take the cache back in time.
    if (has_read->exchange(true)) options.resource_version.clear();
    // A list whose pages outlast its token would never finish. One response can't expire, and it
    // is consumed as it arrives all the same.
    if (expired) options.page_size = 0;
    bool has_items = false;
    const auto pass_on = [&](const Object& item) -> Result<> {
      has_items = true;
      each(which.metadata_only ? KEELSON_TRY(under_own_kind(resource, item)) : item);
      return {};
    };
    auto version = client.list_each(resource, ns, options, pass_on, stop);
    if (failed_with(version, Code::forbidden) && !has_items && !forbidden) {
      await_readiness(client, stop);
      version = client.list_each(resource, ns, options, pass_on, stop);
    }
    forbidden = failed_with(version, Code::forbidden);
    expired = failed_with(version, Code::expired);
    if (failed_with(version, Code::not_found)) {
      version.error().message += "; if " + resource.name() +
                                 " is a custom resource, is its CRD installed, with version " +
                                 resource.version + "?";
    }
    return version;
  };
  source.watch = [=](WatchOptions options, const ListWatch::EachEvent& each,
                     std::stop_token stop) -> Result<> {
    options.label_selector = which.label_selector;
    options.field_selector = which.field_selector;
    options.metadata_only = which.metadata_only;
    Watch<> watch = KEELSON_TRY(client.watch(resource, ns, options, stop));
    each({.type = EventType::bookmark});
    while (true) {
      auto event = KEELSON_TRY(watch.next(stop));
      if (!event) return {};
      *has_read = true;
      if (which.metadata_only) event->object = KEELSON_TRY(under_own_kind(resource, event->object));
      each(*event);
    }
  };
  return source;
}

}  // namespace keelson
