#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>

#include <keelson/client/client.h>
#include <keelson/core/time.h>

/// Waiting for one object, by a watch, so the caller needs `list` and `watch` on its kind. A wait
/// outlasts lost connections and restarts of the server. It fails with `Code::timeout` once
/// `timeout` has passed; zero looks once, and `Duration::max()` waits for ever.
namespace keelson {

namespace detail {

/// `done` gets an empty handle while there is no such object.
Result<Object> wait_for_state(const Client& client, const Resource& resource, const Key& key,
                              const std::function<bool(const Object&)>& done, Duration timeout,
                              std::stop_token stop);

Result<> wait_for_deletion(const Client& client, const Resource& resource, const Key& key,
                           std::string_view uid, Duration timeout, std::stop_token stop);

}  // namespace detail

/// Waits until an object of this name exists and `ready` holds for it, and gives that object.
/// `ready` runs on the calling thread.
template <class T>
[[nodiscard]] Result<T> wait_until(const Api<T>& api, std::string_view name,
                                   const std::type_identity_t<std::function<bool(const T&)>>& ready,
                                   Duration timeout, std::stop_token stop = {}) {
  return T(KEELSON_TRY(detail::wait_for_state(
      api.client(), api.resource(), {api.ns(), std::string(name)},
      [&](const Object& object) { return object && ready(T(object)); }, timeout, stop)));
}

/// Waits until the object that has this name now, if any, has gone. Another may have taken the
/// name by then.
template <class T>
[[nodiscard]] Result<> wait_until_deleted(const Api<T>& api, std::string_view name,
                                          Duration timeout, std::stop_token stop = {}) {
  return detail::wait_for_deletion(api.client(), api.resource(), {api.ns(), std::string(name)}, {},
                                   timeout, stop);
}

/// The same for the very object that was read, even if it has been replaced already.
template <class T>
[[nodiscard]] Result<> wait_until_deleted(const Api<T>& api, const Object& read, Duration timeout,
                                          std::stop_token stop = {}) {
  return detail::wait_for_deletion(api.client(), api.resource(), read.key(), read.uid(), timeout,
                                   stop);
}

}  // namespace keelson
