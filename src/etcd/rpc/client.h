#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/result.h>

/// etcd's gRPC API, as far as operating a cluster needs it.
namespace keelson::etcd::rpc {

/// What it takes to be let in. Certificates and keys are PEM text.
struct Access {
  std::string authority;
  std::string certificate;
  std::string key;
  /// The name that every member's certificate must hold, so that a member can be called by its
  /// address. Empty: the host of the URL.
  std::string server_name;
  std::string user;  ///< Used only once etcd asks for a login.
  std::string password;

  friend bool operator==(const Access&, const Access&) = default;
};

/// One member's own view, and no proof of quorum.
struct Status {
  std::uint64_t cluster_id = 0;
  std::uint64_t member_id = 0;
  std::int64_t revision = 0;
  std::string version;
  std::int64_t db_size = 0;
  std::int64_t db_size_in_use = 0;
  std::uint64_t leader = 0;  ///< 0 if it knows none.
  std::uint64_t raft_index = 0;
  std::uint64_t raft_term = 0;
  std::uint64_t raft_applied_index = 0;
  std::vector<std::string> errors;
  bool learner = false;
};

struct Member {
  std::uint64_t id = 0;
  std::string name;  ///< Empty until it has started once.
  std::vector<std::string> peer_urls;
  std::vector<std::string> client_urls;
  bool learner = false;
};

struct Alarm {
  enum class Type { no_space = 1, corrupt = 2 };
  std::uint64_t member_id = 0;
  Type type = Type::no_space;
};

struct KeyValue {
  std::string key;
  std::string value;
  std::int64_t revision = 0;  ///< Of its last change.
};

struct Range {
  std::int64_t revision = 0;  ///< The store's.
  std::vector<KeyValue> items;
};

/// Why etcd said no. Its errors share codes, so this goes by their text.
enum class Refusal {
  other,
  already_added,
  already_promoted,
  learner_behind,
  too_many_learners,
  member_not_found,
  unhealthy,  ///< The change would risk quorum, or the members haven't been connected for long.
  not_leader,
  no_leader,
  no_space,
  compacted,
  login,  ///< The credentials are missing, wrong, or lack the right.
};
[[nodiscard]] Refusal refusal_of(const Error& error);

/// Calls any member of one cluster by its URL, such as `https://10.0.0.5:2379`. Thread-safe. Copies
/// share one I/O thread, the connections and the login, so keep one for as long as its `access()`
/// holds. Each call ends at its timeout, and a change that timed out may have been applied. An
/// answer may take 64 MiB.
class Client {
 public:
  /// Connects to nothing yet.
  [[nodiscard]] static Result<Client> create(Access access);

  [[nodiscard]] const Access& access() const;
  /// For each call. It is 5 s at first.
  [[nodiscard]] Client with_timeout(std::chrono::milliseconds timeout) const;
  [[nodiscard]] Client with_stop(std::stop_token stop) const;

  [[nodiscard]] Result<Status> status(std::string_view url) const;
  /// A linearizable read, which only a voter with a quorum answers.
  [[nodiscard]] Result<> check_quorum(std::string_view url) const;

  /// That member's own list: ask the leader, after `check_quorum`.
  [[nodiscard]] Result<std::vector<Member>> members(std::string_view url) const;
  [[nodiscard]] Result<Member> add_learner(std::string_view url, std::string_view peer_url) const;
  [[nodiscard]] Result<> promote(std::string_view url, std::uint64_t id) const;
  [[nodiscard]] Result<> remove(std::string_view url, std::uint64_t id) const;
  [[nodiscard]] Result<> set_peer_url(std::string_view url, std::uint64_t id,
                                      std::string_view peer_url) const;
  [[nodiscard]] Result<> move_leader(std::string_view leader_url, std::uint64_t to) const;

  /// This goes through raft, so it is a write. `Status::errors` names alarms for free.
  [[nodiscard]] Result<std::vector<Alarm>> alarms(std::string_view url) const;
  [[nodiscard]] Result<> disarm(std::string_view url, const Alarm& alarm) const;
  /// Returns once the old revisions are gone from that member's database.
  [[nodiscard]] Result<> compact(std::string_view url, std::int64_t revision) const;
  [[nodiscard]] Result<> defragment(std::string_view url) const;

  /// Hands over a snapshot in order, with the SHA-256 that ends it. An error from `each` ends it.
  /// Here the timeout is for each silence, and not for the whole.
  [[nodiscard]] Result<> snapshot(std::string_view url,
                                  const std::function<Result<>(std::string_view)>& each) const;

  /// Gives the new revision.
  [[nodiscard]] Result<std::int64_t> put(std::string_view url, std::string_view key,
                                         std::string_view value) const;
  /// Linearizable, in the order of the keys. `prefix` must not be empty.
  [[nodiscard]] Result<Range> list(std::string_view url, std::string_view prefix) const;

 private:
  struct Shared;
  Client() = default;

  [[nodiscard]] Result<std::string> call(std::string_view url, std::string_view method,
                                         const std::string& message) const;
  [[nodiscard]] Result<> log_in(std::string_view url) const;

  std::shared_ptr<Shared> shared_;
  std::chrono::milliseconds timeout_ = std::chrono::seconds(5);
  std::stop_token stop_;
};

}  // namespace keelson::etcd::rpc
