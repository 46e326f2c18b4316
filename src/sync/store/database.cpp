#include "database.h"

#include <algorithm>
#include <filesystem>
#include <tuple>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/sync/store.h>

#include "schema.h"

namespace keelson::sync::sql {
namespace {

constexpr std::string_view sqlite_prefix = "sqlite:";
constexpr std::uint64_t most_connections = 10;

// The first key of our advisory locks spells "keel". The second is 0 for the whole store.
constexpr std::int64_t lock_family = 0x6b65656c;

std::int64_t cluster_lock_key(const std::string& cluster) {
  return static_cast<std::int64_t>(hash64(cluster) % INT32_MAX) + 1;
}

}  // namespace

Database::Database(std::string url, Access access)
    : url_(std::move(url)),
      shown_(printable_url(url_)),
      access_(access),
      dialect_(url_.starts_with(sqlite_prefix) ? Dialect::sqlite : Dialect::postgres),
      admitted_(dialect_ == Dialect::sqlite && access != Access::read ? 1 : most_connections) {
  if (dialect_ == Dialect::sqlite) {
    std::error_code ignored;
    url_ = std::filesystem::absolute(url_.substr(sqlite_prefix.size()), ignored).string();
  }
}

Result<std::unique_ptr<Database>> Database::open(const std::string& url, Access access) {
  const bool sqlite = url.starts_with(sqlite_prefix) && url != sqlite_prefix;
  if (!sqlite && !url.starts_with("postgres://") && !url.starts_with("postgresql://")) {
    return fail(Code::invalid, "the store must be sqlite:FILE or postgres://HOST/DATABASE");
  }
  auto database = std::make_unique<Database>(url, access);
  const Result<> opened = database->read("open", [](Connection&) { return Result<>(); });
  if (!opened && (access == Access::read || opened.error().reason != disk_full)) {
    return fail(opened.error());
  }
  return database;
}

Result<> Database::read(std::string_view what, const Work& work) {
  const bool sqlite = dialect_ == Dialect::sqlite;
  return named(
      what, transact(sqlite ? "BEGIN" : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", work));
}

Result<> Database::write(std::string_view what, const Work& work) {
  return named(what, transact(begin_writing(dialect_), work));
}

Result<> Database::named(std::string_view what, Result<> outcome) const {
  if (outcome) return outcome;
  return fail(outcome.error().during(fmt::format("{} {}", what, shown_)));
}

Result<std::unique_ptr<Connection>> Database::begun(std::unique_ptr<Connection> idle,
                                                    const std::string& begin) {
  if (idle) {
    const Result<> outcome = idle->script(begin);
    if (outcome) return idle;
    if (dialect_ == Dialect::sqlite) return fail(outcome.error());
    // The server has gone away since the last use, and may be back.
  }
  // A file that vanishes later isn't made anew, which would hide the loss.
  const Access access = access_ == Access::create && schema_checked_ ? Access::write : access_;
  std::unique_ptr<Connection> connection = KEELSON_TRY(
      dialect_ == Dialect::sqlite ? connect_sqlite(url_, access) : connect_postgres(url_));
  if (!schema_checked_) KEELSON_TRY(prepare_schema(*connection, access, schema_steps(dialect_)));
  schema_checked_ = true;
  KEELSON_TRY(connection->script(begin));
  return connection;
}

Result<> Database::transact(const std::string& begin, const Work& work) {
  // Gives the turn back even if a caller's function throws.
  struct Turn {
    Database& database;
    std::unique_ptr<Connection> connection;

    ~Turn() {
      if (connection && !connection->reusable()) connection.reset();
      const std::lock_guard lock(database.mutex_);
      if (connection) database.idle_.push_back(std::move(connection));
      ++database.admitted_;
      database.returned_.notify_all();
    }
  } turn{*this, nullptr};
  {
    std::unique_lock lock(mutex_);
    const std::uint64_t ticket = tickets_++;
    returned_.wait(lock, [&] { return ticket < admitted_; });
    if (!idle_.empty()) {
      turn.connection = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  turn.connection = KEELSON_TRY(begun(std::move(turn.connection), begin));
  Result<> outcome = work(*turn.connection);
  if (outcome) outcome = turn.connection->script("COMMIT");
  // If this fails too, the connection is closed, which has the same effect.
  if (!outcome) std::ignore = turn.connection->script("ROLLBACK");
  // The log then starts over in the room that it has, instead of growing.
  if (!outcome && outcome.error().reason == disk_full && dialect_ == Dialect::sqlite) {
    std::ignore = turn.connection->script("PRAGMA wal_checkpoint(PASSIVE)");
  }
  return outcome;
}

Result<> lock_store(Connection& connection) {
  if (connection.dialect() == Dialect::sqlite) return {};
  return connection.run("SELECT pg_advisory_xact_lock($1::int, 0)", {lock_family});
}

Result<> lock_cluster(Connection& connection, const std::string& cluster) {
  if (connection.dialect() == Dialect::sqlite) return {};
  // A frozen process would keep its locks past its lease, or for ever if it froze while sending.
  KEELSON_TRY(connection.run(
      "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid) "
      "WHERE locktype = 'advisory' AND granted AND classid::bigint = $1 "
      "AND (objid::bigint = $2 OR (objid = 0 AND mode = 'ExclusiveLock')) "
      "AND datname = current_database() AND usename = current_user "
      "AND wait_event_type = 'Client' AND state_change < now() - interval '2s'",
      {lock_family, cluster_lock_key(cluster)}));
  return connection.run(
      "SELECT pg_advisory_xact_lock_shared($1::int, 0), pg_advisory_xact_lock($1::int, $2::int)",
      {lock_family, cluster_lock_key(cluster)});
}

Result<> share_cluster(Connection& connection, const std::string& cluster) {
  if (connection.dialect() == Dialect::sqlite) return {};
  return connection.run(
      "SELECT pg_advisory_xact_lock_shared($1::int, 0), "
      "pg_advisory_xact_lock_shared($1::int, $2::int)",
      {lock_family, cluster_lock_key(cluster)});
}

std::int64_t to_micros(Time time) {
  return std::chrono::floor<std::chrono::microseconds>(time.time_since_epoch()).count();
}

Time from_micros(std::int64_t micros) {
  constexpr std::int64_t most = INT64_MAX / 1000;
  return Time(std::chrono::microseconds(std::clamp(micros, -most, most)));
}

std::optional<std::int64_t> to_micros(std::optional<Time> time) {
  return time ? std::optional(to_micros(*time)) : std::nullopt;
}

std::optional<Time> from_micros(std::optional<std::int64_t> micros) {
  return micros ? std::optional(from_micros(*micros)) : std::nullopt;
}

}  // namespace keelson::sync::sql
