#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <keelson/client/client.h>

namespace keelson {
namespace detail {

/// Whether `B` is a builder of a part of an object, or of another kind than `T`.
template <class B, class T>
concept BuildsOtherThan = !std::is_base_of_v<T, typename B::Builds>;

}  // namespace detail

/// The verbs of one kind in one namespace. `T` is a generated kind, or `Object` for any kind.
/// Thread-safe. `Client` and `Write` say what each verb promises.
template <class T>
class Api {
 public:
  Api(Client client, Resource resource, std::string ns)
      : client_(std::move(client)), resource_(std::move(resource)), ns_(std::move(ns)) {}

  [[nodiscard]] const Client& client() const { return client_; }
  [[nodiscard]] const Resource& resource() const { return resource_; }
  [[nodiscard]] const std::string& ns() const { return ns_; }

  [[nodiscard]] Result<T> get(std::string_view name, const GetOptions& options = {},
                              std::stop_token stop = {}) const {
    return typed(client_.get(resource_, key(name), options, stop));
  }

  [[nodiscard]] Result<List<T>> list(const ListOptions& options = {},
                                     std::stop_token stop = {}) const {
    List<> all = KEELSON_TRY(client_.list(resource_, ns_, options, stop));
    List<T> result{.resource_version = std::move(all.resource_version)};
    result.items.reserve(all.items.size());
    for (Object& item : all.items) result.items.emplace_back(std::move(item));
    return result;
  }

  [[nodiscard]] Result<std::string> list_each(const ListOptions& options,
                                              const std::function<Result<>(T)>& each,
                                              std::stop_token stop = {}) const {
    return client_.list_each(
        resource_, ns_, options, [&](Object item) { return each(T(std::move(item))); }, stop);
  }

  [[nodiscard]] Result<Watch<T>> watch(const WatchOptions& options = {},
                                       std::stop_token stop = {}) const {
    return Watch<T>(KEELSON_TRY(client_.watch(resource_, ns_, options, stop)));
  }

  [[nodiscard]] Result<T> create(Json object, WriteOptions options = {},
                                 std::stop_token stop = {}) const {
    return send(Write::create(resource_, ns_, std::move(object), std::move(options)), stop);
  }

  /// Writes an edited copy of `read`, keeping fields that this build doesn't know.
  [[nodiscard]] Result<T> update(const T& read, const std::function<void(Json&)>& edit,
                                 const WriteOptions& options = {},
                                 std::stop_token stop = {}) const {
    return typed(client_.update(resource_, read, edit, options, stop));
  }

  /// Puts `object` in place of the whole object. To change one that you have read, use `update`.
  [[nodiscard]] Result<T> replace(Json object, WriteOptions options = {},
                                  std::stop_token stop = {}) const {
    return send(Write::replace(resource_, ns_, std::move(object), std::move(options)), stop);
  }

  [[nodiscard]] Result<T> patch(std::string_view name, Patch patch, WriteOptions options = {},
                                std::stop_token stop = {}) const {
    return send(Write::patch(resource_, key(name), std::move(patch), std::move(options)), stop);
  }

  [[nodiscard]] Result<T> apply(Json object, WriteOptions options = {},
                                std::stop_token stop = {}) const {
    return send(Write::apply(resource_, ns_, std::move(object), std::move(options)), stop);
  }

  /// Asks for deletion. Finalizers and grace periods may keep the object for a while.
  [[nodiscard]] Result<> remove(std::string_view name, const DeleteOptions& options = {},
                                std::stop_token stop = {}) const {
    return done(client_.send(Write::remove(resource_, key(name), options), stop));
  }

  [[nodiscard]] Result<> remove_all(const ListOptions& which, const DeleteOptions& options = {},
                                    std::stop_token stop = {}) const {
    return client_.remove_all(resource_, ns_, which, options, stop);
  }

  // Subresources. Others are reached through the `subresource` of the options, on an
  // `Api<Object>` if they answer with another kind.

  [[nodiscard]] Result<T> patch_status(std::string_view name, Patch change,
                                       std::stop_token stop = {}) const {
    return patch(name, std::move(change), {.subresource = "status"}, stop);
  }

  /// Server-side apply of the `status` in `object`.
  [[nodiscard]] Result<T> apply_status(Json object, WriteOptions options = {},
                                       std::stop_token stop = {}) const {
    options.subresource = "status";
    return apply(std::move(object), std::move(options), stop);
  }

  [[nodiscard]] Result<T> update_status(const T& read, const std::function<void(Json&)>& edit,
                                        std::stop_token stop = {}) const {
    return update(read, edit, {.subresource = "status"}, stop);
  }

  /// Gives an `autoscaling/v1` Scale.
  [[nodiscard]] Result<Object> get_scale(std::string_view name, std::stop_token stop = {}) const {
    return client_.get(resource_, key(name), {.subresource = "scale"}, stop);
  }

  [[nodiscard]] Result<> scale(std::string_view name, std::int64_t replicas,
                               std::stop_token stop = {}) const {
    Patch change;
    change.body["spec"]["replicas"] = replicas;
    return done(client_.send(
        Write::patch(resource_, key(name), std::move(change), {.subresource = "scale"}), stop));
  }

  /// Pods only: changes the resources of running containers.
  [[nodiscard]] Result<T> resize(std::string_view name, Patch change,
                                 std::stop_token stop = {}) const {
    return patch(name, std::move(change), {.subresource = "resize"}, stop);
  }

  /// Pods only.
  [[nodiscard]] Result<> evict(std::string_view name, const DeleteOptions& options = {},
                               std::stop_token stop = {}) const {
    return done(client_.send(on_this_kind(Write::evict(key(name), options)), stop));
  }

  /// Pods only.
  [[nodiscard]] Result<> bind(std::string_view name, const std::string& node,
                              std::stop_token stop = {}) const {
    return done(client_.send(on_this_kind(Write::bind(key(name), node)), stop));
  }

  // A builder goes only to the Api of its own kind, or to an Api<Object>.
  template <detail::BuildsOtherThan<T> B>
  void create(const B&, WriteOptions = {}, std::stop_token = {}) const = delete;
  template <detail::BuildsOtherThan<T> B>
  void replace(const B&, WriteOptions = {}, std::stop_token = {}) const = delete;
  template <detail::BuildsOtherThan<T> B>
  void apply(const B&, WriteOptions = {}, std::stop_token = {}) const = delete;
  template <detail::BuildsOtherThan<T> B>
  void apply_status(const B&, WriteOptions = {}, std::stop_token = {}) const = delete;

 private:
  [[nodiscard]] Key key(std::string_view name) const { return {ns_, std::string(name)}; }

  // So that evicting a Deployment fails, and doesn't hit the pod of the same name.
  [[nodiscard]] Write on_this_kind(Write write) const {
    write.resource = resource_;
    return write;
  }

  [[nodiscard]] Result<T> send(const Write& write, std::stop_token stop) const {
    return typed(client_.send(write, stop));
  }

  static Result<T> typed(Result<Object> object) { return T(KEELSON_TRY(std::move(object))); }

  static Result<> done(Result<Object> object) {
    if (!object) return fail(std::move(object.error()));
    return {};
  }

  Client client_;
  Resource resource_;
  std::string ns_;
};

template <class T>
Api<T> Client::api(std::string ns) const {
  return Api<T>(*this, T::resource(), std::move(ns));
}

template <class T>
Api<T> Client::api(Resource resource, std::string ns) const {
  return Api<T>(*this, std::move(resource), std::move(ns));
}

}  // namespace keelson
