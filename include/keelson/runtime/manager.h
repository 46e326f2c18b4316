#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include <keelson/cache/cache.h>
#include <keelson/client/client.h>
#include <keelson/runtime/controller.h>
#include <keelson/runtime/events.h>
#include <keelson/runtime/leader_election.h>
#include <keelson/runtime/metrics.h>
#include <keelson/runtime/part.h>

namespace keelson {

struct ManagerOptions {
  /// Confines every cache that names no namespace of its own. Empty, and no `namespaces`: all.
  std::string ns;
  std::vector<std::string> namespaces;  ///< Further ones.
  /// If set, controllers run only while this process holds the lease. From `run` until the manager
  /// is destroyed, writes through its client and every copy of that fail unless it does.
  std::optional<LeaderElectionOptions> leader_election;
  /// Where to serve /healthz, /readyz and /metrics, without authentication: `127.0.0.1:8080`,
  /// `[::1]:8080`, or `:8080` for every IPv4 address. Port 0 picks a free one. Empty: nowhere.
  std::string address;
  Duration sync_timeout = std::chrono::minutes(2);  ///< For each cache's first list.
  Clock* clock = nullptr;                           ///< Null: the system's.
  /// Controllers reconcile only the objects that it selects: see `Part`. Give each part a lease of
  /// its own, such as `lease_of_part`.
  Selector selector;
};

/// Owns the caches and controllers of a process, and starts and stops them in order.
///
/// Add controllers, tasks and checks from one thread, before `run`. The rest is thread-safe.
class Manager {
 public:
  using Task = std::function<Result<>(std::stop_token)>;
  using Check = std::function<Result<>()>;
  enum class Runs { on_leader, everywhere };

  explicit Manager(Client client, ManagerOptions options = {});
  Manager(const Manager&) = delete;
  Manager& operator=(const Manager&) = delete;
  ~Manager();

  [[nodiscard]] const Client& client() const;
  [[nodiscard]] Clock& clock() const;
  /// What /metrics serves. Add your own.
  [[nodiscard]] const Metrics& metrics() const;
  /// Which objects are this process's, by `ManagerOptions::selector`.
  [[nodiscard]] Part& part() const;
  /// One for each component, for as long as the manager. `run` flushes it on its way out.
  [[nodiscard]] EventRecorder& events(const std::string& component);

  /// The cache of a kind, shared by all who ask for the same type, namespaces, selectors,
  /// `metadata_only` and transform; the first to ask sets the other options. It starts at once, on
  /// a standby too, and lasts as long as the manager. `run` waits for those that exist when it is
  /// called; for a later one, call `wait_synced` yourself.
  template <class T>
  [[nodiscard]] Cache<T>& cache(CacheOptions options = {}) {
    return cache<T>(T::resource(), std::move(options));
  }
  /// The same for any kind.
  template <class T = Object>
  [[nodiscard]] Cache<T>& cache(const Resource& resource, CacheOptions options = {}) {
    return static_cast<Cache<T>&>(
        shared_cache(typeid(T), resource, std::move(options), [&](const CacheOptions& all) {
          return std::make_unique<Cache<T>>(client(), resource, all);
        }));
  }

  /// `name` labels its logs and metrics, and must be unique.
  [[nodiscard]] ControllerBuilder controller(std::string name);

  /// Runs `task` on a thread of its own once the caches are synced. It must return soon after its
  /// token fires. If it fails or throws, `run` ends with its error.
  void add_task(std::string name, Task task, Runs runs = Runs::on_leader);

  /// Further conditions for /healthz and /readyz. They run on the server's threads. A failure's
  /// message is logged, not served. By itself a manager is ready once its caches are synced.
  void add_health_check(std::string name, Check check);
  void add_ready_check(std::string name, Check check);

  /// Syncs the caches, waits to lead, and runs the controllers until `stop` fires. Then it waits
  /// for running reconciles, flushes events and releases the lease. It fails if a cache can't sync,
  /// a task fails or the lease is lost; the process should then exit. Call it once.
  [[nodiscard]] Result<> run(std::stop_token stop);
  /// `run` until SIGINT, SIGTERM or SIGHUP. Logs any error, and returns the status for `main`.
  [[nodiscard]] int run_until_signal();

  /// As `LeaderElector::still_leader`. Without leader election, always true.
  [[nodiscard]] bool still_leader() const;
  /// Such as `http://127.0.0.1:8080` while `run` serves there, and otherwise empty.
  [[nodiscard]] std::string url() const;

 private:
  friend class ControllerBuilder;
  struct State;

  Informer& shared_cache(const std::type_info& type, const Resource& resource, CacheOptions options,
                         const std::function<std::unique_ptr<Informer>(const CacheOptions&)>& make);
  void add_controller(std::unique_ptr<detail::ControllerSpec> spec);

  std::unique_ptr<State> state_;
};

template <class T>
ControllerBuilder& ControllerBuilder::reconciles(Predicate<T> when) {
  return reconciles(manager_->cache<T>(), std::move(when));
}

template <class T>
ControllerBuilder& ControllerBuilder::owns(Predicate<T> when) {
  return owns(manager_->cache<T>(), std::move(when));
}

}  // namespace keelson
