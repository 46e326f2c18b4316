#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/scheduler/manifest.h>
#include <keelson/scheduler/options.h>

namespace keelson::scheduler {

namespace detail {
struct Backend;
class Watcher;
}  // namespace detail

template <class T = Json>
struct WatchEvent {
  Change type = Change::added;
  T object;                      ///< For `deleted`, the last state. Empty for the last two types.
  std::string resource_version;  ///< Of a bookmark: where another watch can start.
  Error error;                   ///< Of an `error`. The watch carries on by itself.
};

/// The changes to the objects of one kind. It reconnects, converges on the current state and never
/// repeats one, though states in between may merge. An object that ceases to match the selectors is
/// `deleted`. The first bookmark follows what existed at the start. Dropping it stops it.
template <class T = Json>
class Watch {
 public:
  explicit Watch(std::shared_ptr<detail::Watcher> watcher) : watcher_(std::move(watcher)) {}

  /// Waits for an event. Gives nothing once the watch has ended, or if `stop` fires or `patience`
  /// runs out first.
  [[nodiscard]] std::optional<WatchEvent<T>> next(const std::stop_token& stop = {},
                                                  Duration patience = Duration::max());
  /// Whether `next` will never give anything again.
  [[nodiscard]] bool ended() const;
  /// Ends it at once, and drops what is queued. Any thread may call it.
  void stop();

 private:
  std::shared_ptr<detail::Watcher> watcher_;
};

/// The verbs of one kind in one namespace. `T` is the kind's type in the model, or `Json` for
/// manifests. Thread-safe and cheap to copy. Calls block.
template <class T>
class Objects {
 public:
  Objects(std::shared_ptr<detail::Backend> backend, Kind kind, std::string ns);

  [[nodiscard]] Result<T> get(const std::string& name, const Options& options = {}) const;
  [[nodiscard]] Result<Page<T>> list(const Options& options = {}) const;
  [[nodiscard]] Result<T> create(const T& object, const Options& options = {}) const;
  /// From one manifest of this kind, as YAML or JSON.
  [[nodiscard]] Result<T> create_from_yaml(std::string_view yaml,
                                           const Options& options = {}) const;
  /// Keeps what the backend has and the model lacks. On Kubernetes a `Json` replaces the object.
  [[nodiscard]] Result<T> update(const T& object, const Options& options = {}) const;
  /// What the object runs may take longer to end.
  [[nodiscard]] Result<> remove(const std::string& name, const Options& options = {}) const;
  /// Returns after a first list, and fails if that does. A `resource_version` that is too old is
  /// `Code::expired`.
  [[nodiscard]] Result<Watch<T>> watch(const Options& options = {}) const;
  /// Waits until `is_ready`, through outages. It fails if the object is missing or gets deleted.
  [[nodiscard]] Result<T> wait_until_ready(const std::string& name,
                                           const Options& options = {}) const;

 private:
  std::shared_ptr<detail::Backend> backend_;
  Kind kind_;
  std::string ns_;
};

/// One open backend. Thread-safe. Copies share it, and so does all that comes from them.
///
///     auto nomad = Scheduler::open("nomad").value();
///     Workload web = nomad.deployments().get("web").value();
///     web.replicas = 3;
///     nomad.deployments().update(web).value();
class Scheduler {
 public:
  /// Hears of each object as soon as it is written.
  using EachWritten = std::function<void(const Written&)>;

  /// Connects to nothing yet. An unknown name is `Code::not_found`.
  [[nodiscard]] static Result<Scheduler> open(std::string_view backend, Settings settings = {});
  /// Ends its watches and its calls. Later calls fail with `Code::cancelled`.
  void close() const;

  [[nodiscard]] const std::string& backend() const;
  [[nodiscard]] const Connection& connection() const;
  /// The server's, such as `v1.26.3+k3s1`.
  [[nodiscard]] Result<std::string> version(const Options& options = {}) const;

  // An empty `ns` is the object's own, or else the connection's. See also `all_namespaces`.

  [[nodiscard]] Objects<Node> nodes() const;
  [[nodiscard]] Objects<Namespace> namespaces() const;
  [[nodiscard]] Objects<Config> configs(std::string_view ns = {}) const;
  [[nodiscard]] Objects<Service> services(std::string_view ns = {}) const;
  [[nodiscard]] Objects<Pod> pods(std::string_view ns = {}) const;
  [[nodiscard]] Objects<Workload> replication_controllers(std::string_view ns = {}) const;
  [[nodiscard]] Objects<Workload> stateful_sets(std::string_view ns = {}) const;
  [[nodiscard]] Objects<Workload> daemon_sets(std::string_view ns = {}) const;
  [[nodiscard]] Objects<Workload> deployments(std::string_view ns = {}) const;
  [[nodiscard]] Objects<Workload> replica_sets(std::string_view ns = {}) const;
  /// Any kind, as manifests.
  [[nodiscard]] Objects<Json> manifests(Kind kind, std::string_view ns = {}) const;

  [[nodiscard]] Result<NodeDetail> describe_node(const std::string& name,
                                                 const Options& options = {}) const;
  /// Oldest first.
  [[nodiscard]] Result<std::vector<Event>> events(const Key& pod,
                                                  const Options& options = {}) const;
  /// The container's own bytes, which may be unsafe for a terminal.
  [[nodiscard]] Result<> logs(const Key& pod, const LogOptions& what, const EachPiece& each,
                              const Options& options = {}) const;

  /// The manifests in a file: YAML, JSON or, on Nomad, a job file.
  [[nodiscard]] Result<std::vector<Json>> parse(std::string_view bytes,
                                                const Options& options = {}) const;
  /// Creates or updates each, with what others need first. All are checked before any is written.
  /// The results are in the order of writing.
  [[nodiscard]] Result<std::vector<Written>> apply(std::vector<Json> manifests,
                                                   const Options& options = {},
                                                   const EachWritten& each = {}) const;
  /// The same, but none may exist.
  [[nodiscard]] Result<std::vector<Written>> create(std::vector<Json> manifests,
                                                    const Options& options = {},
                                                    const EachWritten& each = {}) const;

 private:
  explicit Scheduler(std::shared_ptr<detail::Backend> backend) : backend_(std::move(backend)) {}

  std::shared_ptr<detail::Backend> backend_;
};

}  // namespace keelson::scheduler
