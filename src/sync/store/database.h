#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include <keelson/core/time.h>

#include "connection.h"

namespace keelson::sync::sql {

/// The connections to one store, and its transactions. Thread-safe.
class Database {
 public:
  using Work = std::function<Result<>(Connection&)>;

  /// Checks the schema, and unless `access` is `read`, brings it up to date. A full disk only puts
  /// that off until the first transaction.
  static Result<std::unique_ptr<Database>> open(const std::string& url, Access access);

  Database(std::string url, Access access);

  [[nodiscard]] Dialect dialect() const { return dialect_; }

  /// Runs `work` on a snapshot. `what` names it in errors.
  Result<> read(std::string_view what, const Work& work);
  /// Runs `work`, and commits if it succeeds.
  Result<> write(std::string_view what, const Work& work);

 private:
  Result<> transact(const std::string& begin, const Work& work);
  Result<std::unique_ptr<Connection>> begun(std::unique_ptr<Connection> idle,
                                            const std::string& begin);
  [[nodiscard]] Result<> named(std::string_view what, Result<> outcome) const;

  std::string url_;
  std::string shown_;
  Access access_;
  Dialect dialect_;
  std::atomic<bool> schema_checked_ = false;

  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Connection>> idle_;
  // Callers are served in turn, so that a busy writer can't starve a report.
  std::uint64_t tickets_ = 0;
  std::uint64_t admitted_;
};

/// Locks that last until the transaction ends. SQLite needs none: it has one writer at a time.
/// Keeps out all other writers.
Result<> lock_store(Connection& connection);
/// Keeps out the cluster's other writers.
Result<> lock_cluster(Connection& connection, const std::string& cluster);
/// Keeps out whoever wants one of those two.
Result<> share_cluster(Connection& connection, const std::string& cluster);

/// Times are stored as microseconds since 1970.
std::int64_t to_micros(Time time);
Time from_micros(std::int64_t micros);
std::optional<std::int64_t> to_micros(std::optional<Time> time);
std::optional<Time> from_micros(std::optional<std::int64_t> micros);

}  // namespace keelson::sync::sql
