#include <algorithm>

#include <keelson/client/field_selector.h>
#include <keelson/client/object_events.h>

namespace keelson {

using core::v1::Event;

std::string events_selector(const Resource& resource, const Key& about) {
  std::string selector = field_equals("involvedObject.kind", resource.kind) + ',' +
                         field_equals("involvedObject.name", about.name);
  if (resource.namespaced) selector += ',' + field_equals("involvedObject.namespace", about.ns);
  return selector;
}

Result<std::vector<Event>> list_events(const Client& client, const Resource& resource,
                                       const Object& about, std::stop_token stop) {
  const Key key = about.key();
  List<Event> found = KEELSON_TRY(
      client.api<Event>(key.ns).list({.field_selector = events_selector(resource, key)}, stop));
  // A kubelet gives its node's name as the UID, and its own UID for a static pod.
  std::erase_if(found.items, [&](const Event& event) {
    const std::string_view uid = event.involved_object().uid();
    return !uid.empty() && uid != about.uid() && uid != about.name() &&
           uid != about.annotation("kubernetes.io/config.mirror");
  });
  std::ranges::stable_sort(found.items, {}, last_seen);
  return std::move(found.items);
}

Time first_seen(const Event& event) {
  if (const auto time = event.event_time()) return *time;
  if (const auto time = event.first_timestamp()) return *time;
  return event.metadata().creation_timestamp().value_or(Time());
}

Time last_seen(const Event& event) {
  if (const auto time = event.series().last_observed_time()) return *time;
  return event.last_timestamp().value_or(first_seen(event));
}

std::int64_t times_seen(const Event& event) {
  return std::max<std::int64_t>({event.series().count(), event.count(), 1});
}

}  // namespace keelson
