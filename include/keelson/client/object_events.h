#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/api/core/v1.h>
#include <keelson/client/client.h>
#include <keelson/core/time.h>

/// Reading Events. An `EventRecorder` writes them.
namespace keelson {

/// The events about this very object, and not an earlier one of its name, by `last_seen`.
[[nodiscard]] Result<std::vector<core::v1::Event>> list_events(const Client& client,
                                                               const Resource& resource,
                                                               const Object& about,
                                                               std::stop_token stop = {});
template <class T>
[[nodiscard]] Result<std::vector<core::v1::Event>> list_events(const Client& client, const T& about,
                                                               std::stop_token stop = {}) {
  return list_events(client, T::resource(), about, stop);
}

/// The field selector, for a list or a watch, of events about anything of this kind and name.
[[nodiscard]] std::string events_selector(const Resource& resource, const Key& about);

// The two Event APIs keep these in different fields.

[[nodiscard]] Time first_seen(const core::v1::Event& event);
[[nodiscard]] Time last_seen(const core::v1::Event& event);
[[nodiscard]] std::int64_t times_seen(const core::v1::Event& event);

}  // namespace keelson
