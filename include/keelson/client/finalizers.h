#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include <keelson/client/client.h>

/// A finalizer keeps an object until its controller has cleaned up outside the cluster. Add it
/// before making anything out there. Once `is_deleting`, clean up, and then remove it.
///
/// Adding and removing work for any kind, leave other finalizers alone, and write nothing if `read`
/// is already as wanted. `read` may be stale, but a later object of its name is never touched.
namespace keelson {

/// Whether its deletion has been asked for.
[[nodiscard]] bool is_deleting(const Object& object);

[[nodiscard]] bool has_finalizer(const Object& object, std::string_view name);

/// Gives the object with the finalizer. Fails with `Code::not_found` if it has gone, and with
/// `Code::conflict` if it is being deleted.
[[nodiscard]] Result<Object> add_finalizer(const Client& client, const Resource& resource,
                                           const Object& read, const std::string& name,
                                           std::stop_token stop = {});
template <class T>
[[nodiscard]] Result<T> add_finalizer(const Client& client, const T& read, const std::string& name,
                                      std::stop_token stop = {}) {
  return T(KEELSON_TRY(add_finalizer(client, T::resource(), read, name, stop)));
}

/// It is no error if the object has gone.
[[nodiscard]] Result<> remove_finalizer(const Client& client, const Resource& resource,
                                        const Object& read, const std::string& name,
                                        std::stop_token stop = {});
template <class T>
[[nodiscard]] Result<> remove_finalizer(const Client& client, const T& read,
                                        const std::string& name, std::stop_token stop = {}) {
  return remove_finalizer(client, T::resource(), read, name, stop);
}

}  // namespace keelson
