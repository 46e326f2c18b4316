#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/scheduler/options.h>

/// For those who add a backend. An adapter reads and writes whole objects, as manifests. Selectors,
/// pages, versions, checks of input and watches are built on that, once, by `Scheduler`.
namespace keelson::scheduler {

/// When to give up: with `Code::cancelled` and `Code::timeout`.
struct Call {
  std::stop_token stop;
  Instant deadline = Instant::max();  ///< In real time.

  /// Waits between two looks at something, and fails if it is time to give up.
  [[nodiscard]] Result<> pause(Duration duration) const;
};

struct Query {
  Kind kind = Kind::pod;
  std::string ns;  ///< Empty: all, or the kind has none.

  // Only an adapter that `speaks_kubernetes` needs to heed the rest.

  std::string label_selector;
  std::string field_selector;
  std::int64_t limit = 0;
  std::string continue_token;
  std::string resource_version;
  bool exact = false;  ///< The state at `resource_version`, not a later one.
};

/// The `apiVersion` of a manifest that `Adapter::parse` made of a backend's own kind of file. Only
/// its `kind` and `metadata` are looked at before it reaches `Adapter::write`.
inline constexpr std::string_view native_api_version = "keelson.dev/native";

/// Unless the adapter `speaks_kubernetes`, `Scheduler` has seen to it that the manifest is valid
/// and within the model, that its name is free for a create, and that its version holds for an
/// update. An apply then arrives as one of those two.
struct Submission {
  enum class Verb { create, update, apply };

  Verb verb = Verb::create;
  Kind kind = Kind::pod;
  Json manifest;  ///< All that is wanted, with its namespace and without status.
  Json current;   ///< For an update: what `get` has just given.
  bool dry_run = false;
  /// All that is submitted together, this included, in the order of writing: namespaces, configs,
  /// pods and workloads, services. All get a dry run first, in which none may exist yet.
  std::span<const Json> batch;
};

struct Removal {
  Kind kind = Kind::pod;
  Key key;
  Json current;                  ///< What `get` has just given.
  std::string resource_version;  ///< `current` has it, if it is set.
  std::optional<std::chrono::seconds> grace_period;
  bool dry_run = false;
};

/// Gets a change that a backend reports. A bookmark's manifest has only a resource version.
using EachChange = std::function<Result<>(Change, Json manifest)>;

/// One backend. Every function must be thread-safe, and return soon after its `Call` says so. Names
/// are any text but the empty one. Errors needn't name the call: `Scheduler` adds that.
///
/// An object's `metadata.resourceVersion` must be the same from `list` and `get`. If it is left
/// empty, it becomes a hash of the manifest.
class Adapter {
 public:
  Adapter() = default;
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;
  virtual ~Adapter() = default;

  [[nodiscard]] virtual Connection connection() const = 0;
  /// The server's, as it gives it.
  [[nodiscard]] virtual Result<std::string> version(const Call& call) = 0;

  /// Everything of a kind, in any order, with the same manifest for the same state. The page's
  /// `resource_version` is the `position` for `watch`.
  [[nodiscard]] virtual Result<Page<>> list(const Query& query, const Call& call) = 0;
  /// By default it searches a list.
  [[nodiscard]] virtual Result<Json> get(Kind kind, const Key& key, const Call& call);
  /// Refuses with `unsupported` before it changes anything, and in a dry run too. It keeps what the
  /// backend has and the model lacks, and writes nothing if nothing differs.
  [[nodiscard]] virtual Result<Written> write(const Submission& submission, const Call& call) = 0;
  [[nodiscard]] virtual Result<> remove(const Removal& removal, const Call& call) = 0;

  /// Returns once something may have changed since the list that gave `position`, and is then
  /// called again after a new list. A backend that streams its changes can hand them to `each`
  /// instead of returning. By default it waits for two seconds.
  [[nodiscard]] virtual Result<> watch(const Query& query, const std::string& position,
                                       const EachChange& each, const Call& call);

  /// With their resources. By default it searches a list.
  [[nodiscard]] virtual Result<std::vector<Json>> pods_on(const std::string& node,
                                                          const Call& call);
  /// `pod` is what `get` has just given. Both are unsupported by default.
  [[nodiscard]] virtual Result<std::vector<Event>> events(const Pod& pod, const Call& call);
  /// `options.container` is one of the pod's.
  [[nodiscard]] virtual Result<> logs(const Pod& pod, const LogOptions& options,
                                      const EachPiece& each, const Call& call);

  /// The manifests in a file. By default it reads YAML and JSON.
  [[nodiscard]] virtual Result<std::vector<Json>> parse(std::string_view bytes, const Call& call);

  /// Whether the server itself takes any manifest, applies, selects and pages.
  [[nodiscard]] virtual bool speaks_kubernetes() const { return false; }
};

/// Connects to nothing yet.
using AdapterFactory = std::function<Result<std::unique_ptr<Adapter>>(const Settings& settings)>;

/// Adds to the process's registry, which starts with `k8s`, `k3s`, `nomad` and `docker_compose`. A
/// name that is taken is `Code::already_exists`. Thread-safe.
[[nodiscard]] Result<> register_adapter(std::string name, AdapterFactory factory);
/// Sorted.
[[nodiscard]] std::vector<std::string> adapter_names();

/// `nomad does not support spec.paused of a Deployment: WHY`. `what` is a field's path, or a verb.
[[nodiscard]] Failure unsupported(std::string_view backend, Kind kind, std::string_view what,
                                  std::string_view why = {});

/// Refuses the keys of `settings.extra` that aren't `known`.
[[nodiscard]] Result<> check_extra(const Settings& settings,
                                   std::initializer_list<std::string_view> known);

/// Sends a record to `logger` or, if that is empty, to the process's log.
void write_log(const Logger& logger, log::Level level, std::string_view message,
               log::Fields fields = {});

}  // namespace keelson::scheduler
