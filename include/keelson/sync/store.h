#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/api/resource.h>
#include <keelson/core/clock.h>
#include <keelson/core/key.h>
#include <keelson/core/result.h>

namespace keelson::sync {

/// The right to write one cluster, until someone else claims it. A cluster is any source of JSON
/// objects that has an ID.
struct Claim {
  std::string cluster;
  std::int64_t epoch = 0;
};

/// What discovery says of a kind. Everywhere else a kind is named by `resource.name()`, such as
/// `pods` or `deployments.apps`.
struct Kind {
  Resource resource;
  std::string singular;
  std::vector<std::string> short_names;
  std::vector<std::string> categories;
  std::string details;  ///< Whatever else readers need, such as printer columns: JSON, or empty.

  friend bool operator==(const Kind&, const Kind&) = default;
};

/// Which object a store holds under a key.
struct Stamp {
  Key key;
  std::string uid;
  std::string version;
  std::uint64_t hash = 0;  ///< `hash64` of its JSON, or 0 if the store can't tell.
};

/// One change of one object.
struct Change {
  Key key;
  std::string uid;      ///< May be empty. A removal spares an object that has another UID.
  std::string version;  ///< The resource version. May be empty.
  /// The whole object, which is kept byte for byte. The SQL stores index its `metadata.labels`,
  /// `ownerReferences` and `creationTimestamp`. A removal has the last state, or nothing.
  std::string json;
  bool removed = false;
};

/// Changes of one kind, which take effect in order.
struct Batch {
  std::string kind;
  std::vector<Change> changes;
  /// Where the source resumes after this batch. Without one, the stored position stays.
  std::optional<std::string> position;
  /// The changes come from a list, so they are the truth whatever their versions say. Otherwise
  /// one whose version is a number, and no greater than the stored one, is a replay and is skipped.
  bool listed = false;
  /// The last batch of a complete list, which is the sweep: by now every object that `Store::scan`
  /// gave and the list lacked has been removed. It carries the list's position.
  bool ends_list = false;
  /// If not empty, why changes were missed. History then has a gap, from when the kind was last
  /// known to be current until the next `ends_list`. Marking an open gap again does nothing.
  std::string gap;
  /// The gap begins this much earlier still, since a watch that was silent passed for current.
  Duration gap_lead{};
};

/// How one kind is doing.
struct Progress {
  std::string kind;
  std::string state;            ///< One word, such as `listing`, `watching` or `failed`.
  std::string message;          ///< What is wrong, for a person.
  std::optional<Time> current;  ///< The store has all that happened until then. Absent: as before.
  std::int64_t pending = 0;     ///< Changes that were read and are not yet written.
};

/// How one cluster is doing.
struct Report {
  std::string state;
  std::string message;
  std::string details;          ///< JSON, such as the server's version. Empty: as before.
  std::vector<Progress> kinds;  ///< Those that are left out stay as they were.
};

/// Who holds a cluster's claim, and what they last reported.
struct Holder {
  std::int64_t epoch = 0;
  std::string writer;
  std::string state;  ///< Empty until their first report.
  Time reported;      ///< By their clock. It moves with each report, so it shows that they live.
};

/// How much history to keep. Current state is never dropped.
struct Retention {
  std::optional<Duration> age;
  std::optional<std::int64_t> bytes;  ///< Of history, over all clusters.
};

/// Where a mirror is written. Implement the four pure functions to have a store of your own.
///
/// Every function must be thread-safe. Up to `max_writers()` calls of `apply` run at once, but
/// never two that touch one object. Any call may be repeated after a failure or a crash.
///
/// Errors: `Code::conflict` means that the claim is lost, and its holder must stop. `invalid` means
/// that the same call will never succeed. Any other failure, such as `unavailable` for a full disk
/// or a database that restarts, is worth another try.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// Makes the caller the cluster's only writer: once this returns, no earlier claim can write.
  /// `writer` tells people who that is.
  [[nodiscard]] virtual Result<Claim> claim(const std::string& cluster,
                                            const std::string& writer) = 0;

  /// Declares a kind, before anything else names it. Returns its stored position, or "".
  [[nodiscard]] virtual Result<std::string> open_kind(const Claim& claim, const Kind& kind) = 0;

  /// Calls `visit` for each stored object of a kind, in any order. `visit` must not call the store.
  [[nodiscard]] virtual Result<> scan(const Claim& claim, const std::string& kind,
                                      const std::function<void(Stamp)>& visit) = 0;

  /// Writes the changes and the position in one transaction, or else the position last. Returns
  /// how many changes made a difference.
  [[nodiscard]] virtual Result<std::size_t> apply(const Claim& claim, const Batch& batch) = 0;

  /// Fails if the store can never take this change. After a batch has failed as `Code::invalid`,
  /// the mirror goes on without such changes, and marks a gap.
  [[nodiscard]] virtual Result<> check(const Change& /*change*/) const { return {}; }

  [[nodiscard]] virtual std::size_t max_writers() const { return 1; }

  /// Nothing if nobody has claimed the cluster, or if the store can't tell.
  [[nodiscard]] virtual Result<std::optional<Holder>> holder(const std::string& cluster);

  /// Records state and freshness. Returns the reported kinds for which someone has asked for a
  /// re-check since the last report.
  [[nodiscard]] virtual Result<std::vector<std::string>> report(const Claim& claim,
                                                                const Report& report);

  /// Asks the cluster's writer to list a kind again, or every kind if `kind` is empty.
  [[nodiscard]] virtual Result<> request_recheck(const std::string& cluster,
                                                 const std::string& kind);

  /// Drops some of the oldest history that is past a limit, in a short step. Returns whether there
  /// is more to drop.
  [[nodiscard]] virtual Result<bool> trim(const Retention& retention);

  /// Removes a cluster with its history, and ends its claim. An unknown one is `Code::not_found`.
  [[nodiscard]] virtual Result<> remove_cluster(const std::string& cluster);
};

struct StoreOptions {
  Clock* clock = &Clock::system();  ///< Dates the history. It must outlive the store.
  bool create = true;               ///< Otherwise a store that isn't there is `Code::not_found`.
};

using StoreOpener =
    std::function<Result<std::unique_ptr<Store>>(const std::string& url, const StoreOptions&)>;

/// Makes `open_store` hand URLs that start with `scheme:` to `opener`. Thread-safe.
void register_store(const std::string& scheme, StoreOpener opener);

/// Opens `sqlite:FILE`, `postgres://…` or a registered scheme. It creates or upgrades the schema,
/// and refuses one from a later release.
[[nodiscard]] Result<std::unique_ptr<Store>> open_store(const std::string& url,
                                                        const StoreOptions& options = {});

/// A URL without its password or parameters, fit for logs.
[[nodiscard]] std::string printable_url(std::string_view url);

}  // namespace keelson::sync
