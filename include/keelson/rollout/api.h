#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <type_traits>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/rollout/kinds.h>
#include <keelson/rollout/v1.h>  // IWYU pragma: export

/// What a program does with the kinds of `keelson::rollout::v1`. One object at a time is created,
/// updated and removed through `client.api<v1::ShardGroup>(ns)`, as any kind is.
///
/// All of this is thread-safe, blocks, and asks the server, not a cache. A batch goes out as
/// `Client::send_all` sends it, and gives the result of each item at its index: some may fail while
/// the rest succeed.
namespace keelson::rollout {

namespace detail {

std::vector<Result<Object>> update_objects(const Client& client, const Resource& resource,
                                           std::span<const Object> read,
                                           const std::function<void(Json&)>& edit,
                                           const BatchOptions& options, std::stop_token stop);
std::vector<Result<>> remove_objects(const Client& client, const Resource& resource,
                                     std::span<const Object> read, Propagation propagation,
                                     const BatchOptions& options, std::stop_token stop);

template <class T>
std::vector<Result<T>> as_kind(std::vector<Result<Object>> results) {
  std::vector<Result<T>> typed;
  typed.reserve(results.size());
  for (Result<Object>& result : results) {
    typed.push_back(std::move(result).map([](Object object) { return T(std::move(object)); }));
  }
  return typed;
}

}  // namespace detail

/// Creates what the builders describe.
template <class B>
[[nodiscard]] std::vector<Result<typename B::Builds>> create_each(
    const Api<typename B::Builds>& api, const std::vector<B>& builders,
    const BatchOptions& options = {}, std::stop_token stop = {}) {
  std::vector<Write> creations;
  creations.reserve(builders.size());
  for (const B& builder : builders) {
    creations.push_back(Write::create(api.resource(), api.ns(), builder.json()));
  }
  return detail::as_kind<typename B::Builds>(api.client().send_all(creations, options, stop));
}

/// As `Api::update`: one that has changed since it was read fails with `Code::conflict`, and one
/// that `edit` leaves as it is isn't written. `edit` runs on the caller's thread.
template <class T>
[[nodiscard]] std::vector<Result<T>> update_each(const Api<T>& api,
                                                 std::type_identity_t<std::span<const T>> read,
                                                 const std::function<void(Json&)>& edit,
                                                 const BatchOptions& options = {},
                                                 std::stop_token stop = {}) {
  const std::vector<Object> objects(read.begin(), read.end());
  return detail::as_kind<T>(
      detail::update_objects(api.client(), api.resource(), objects, edit, options, stop));
}

/// Deletes those very objects. One that is gone counts as done, and a later one of its name is left
/// alone. `Propagation::orphan` keeps the pods.
template <class T>
[[nodiscard]] std::vector<Result<>> remove_each(const Api<T>& api,
                                                std::type_identity_t<std::span<const T>> read,
                                                Propagation propagation = Propagation::background,
                                                const BatchOptions& options = {},
                                                std::stop_token stop = {}) {
  const std::vector<Object> objects(read.begin(), read.end());
  return detail::remove_objects(api.client(), api.resource(), objects, propagation, options, stop);
}

/// Which flag of a worker's spec asks for it to go.
enum class Release {
  worker,   ///< `releasing`
  replica,  ///< `toDelete`
  reclaim,  ///< `reclaim`
};

/// Asks the controller to take the worker away, which it does within the budget and after a drain.
/// Deleting a worker or its pod waits for no budget. A worker that is gone counts as released, and
/// a later one of its name is left alone.
[[nodiscard]] Result<> release(const Client& client, const v1::WorkerNode& worker,
                               Release what = Release::worker, std::stop_token stop = {});
[[nodiscard]] std::vector<Result<>> release_each(const Client& client,
                                                 std::span<const v1::WorkerNode> workers,
                                                 Release what = Release::worker,
                                                 const BatchOptions& options = {},
                                                 std::stop_token stop = {});

/// The workers of a ShardGroup, a RollingSet or a CarbonJob, by name. Ownership goes by UID, so
/// those of an earlier owner of that name are left out.
[[nodiscard]] Result<std::vector<v1::WorkerNode>> workers_of(const Client& client,
                                                             const Object& owner,
                                                             std::stop_token stop = {});

/// The publishers whose selectors match the worker, by name. Each label is looked up on its pod,
/// and then on the worker, its set and its group. The worker's `status.serviceConditions` say which
/// of them list it now.
[[nodiscard]] Result<std::vector<v1::ServicePublisher>> publishers_of(const Client& client,
                                                                      const v1::WorkerNode& worker,
                                                                      std::stop_token stop = {});

}  // namespace keelson::rollout
