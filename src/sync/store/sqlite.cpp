#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <keelson/core/clock.h>

#include "connection.h"

namespace keelson::sync::sql {
namespace {

using SqliteHandle = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;
using SqliteStatement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

Failure sqlite_disk_full() {
  return fail(
      {.code = Code::unavailable,
       .message = "the disk is full: free some space or keep less history, and writing goes on",
       .reason = std::string(disk_full)});
}

// SQLite reports some failures to grow a file as plain I/O errors.
bool has_no_room(const std::filesystem::path& file) {
  struct statvfs disk{};
  constexpr std::size_t least = std::size_t{64} << 10;
  return ::statvfs(file.parent_path().c_str(), &disk) == 0 && disk.f_bavail * disk.f_frsize < least;
}

class SqliteRow final : public Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  [[nodiscard]] std::optional<std::int64_t> optional(int column) const override {
    if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
    return sqlite3_column_int64(statement_, column);
  }
  [[nodiscard]] std::string_view text(int column) const override {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
};

class SqliteConnection final : public Connection {
 public:
  explicit SqliteConnection(std::filesystem::path file) : file_(std::move(file)) {}

  // A private index of the log needs no room on the disk, but must not outlast one use: other
  // connections of this process would inherit it, and couldn't write.
  Result<> open(Access access, bool private_index) {
    std::string uri = "file://";
    for (const char c : file_.string()) {
      uri += c == '%' || c == '?' || c == '#' ? fmt::format("%{:02x}", c) : std::string(1, c);
    }
    if (private_index) uri += "?readonly_shm=1";
    single_use_ = private_index;
    sqlite3* opened = nullptr;
    const int mode = access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
    const int status = sqlite3_open_v2(uri.c_str(), &opened,
                                       mode | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(opened);
    if (status != SQLITE_OK) return failure();
    sqlite3_busy_timeout(opened, 10'000);
    KEELSON_TRY(script("PRAGMA temp_store = MEMORY; SELECT count(*) FROM sqlite_schema"));
    if (access == Access::read) return script("PRAGMA cache_size = -4000");
    // A power cut may undo the last commits, but their positions with them, so they are read again.
    return script(
        "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -20000; PRAGMA secure_delete = FAST;"
        "PRAGMA wal_autocheckpoint = 6000; PRAGMA journal_size_limit = 67108864");
  }

  // Only a new file is switched to the log, so that someone else's database stays as it is.
  Result<> start_log() {
    if (KEELSON_TRY(number("SELECT count(*) FROM sqlite_schema", {})) != 0) return {};
    for (int tries = 0;; ++tries) {
      const Result<> switched = script("PRAGMA journal_mode = WAL");
      // This is the one statement that doesn't wait for another process by itself.
      if (switched || sqlite3_errcode(handle_.get()) != SQLITE_BUSY || tries == 100) {
        return switched;
      }
      Clock::system().sleep_for(std::chrono::milliseconds(20));
    }
  }

  [[nodiscard]] Dialect dialect() const override { return Dialect::sqlite; }
  [[nodiscard]] bool reusable() const override {
    return !single_use_ && sqlite3_get_autocommit(handle_.get()) != 0;
  }

  // A log that can't be copied into the file is never used again from its start, and then nothing
  // can be written, not even a deletion.
  Result<> check_room() override {
    const std::int64_t pages = KEELSON_TRY(number("PRAGMA page_count", {})).value_or(0);
    const std::int64_t page_size = KEELSON_TRY(number("PRAGMA page_size", {})).value_or(0);
    const auto needed = static_cast<std::uint64_t>(pages * page_size);
    std::error_code unknown;
    const std::uint64_t size = std::filesystem::file_size(file_, unknown);
    if (unknown || needed <= size) return {};
    const std::filesystem::space_info disk = std::filesystem::space(file_, unknown);
    if (unknown || disk.capacity == 0) return {};
    const auto spare = std::min<std::uint64_t>(std::uint64_t{32} << 20, disk.capacity / 8);
    if (disk.available < needed - size + spare) return sqlite_disk_full();
    return {};
  }

  Result<> script(const std::string& statements) override {
    if (sqlite3_exec(handle_.get(), statements.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
      return failure();
    }
    return {};
  }

  Result<> run_each(std::string_view text, const Rows& rows, const OnRow& on_row) override {
    if (rows.size() == 0) return {};
    sqlite3_stmt* statement = KEELSON_TRY(prepared(text));
    for (std::size_t index = 0; index < rows.size(); ++index) {
      KEELSON_TRY(execute(statement, rows[index], [&](const Row& row) {
        if (on_row) on_row(index, row);
        return true;
      }));
    }
    return {};
  }

  Result<std::vector<std::int64_t>> insert_each(std::string_view text, const Rows& rows) override {
    sqlite3_stmt* statement = KEELSON_TRY(prepared(text));
    std::vector<std::int64_t> ids;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      KEELSON_TRY(execute(statement, rows[index], [](const Row&) { return true; }));
      ids.push_back(sqlite3_last_insert_rowid(handle_.get()));
    }
    return ids;
  }

  Result<> stream(const std::string& query, std::span<const Value> values,
                  const std::function<Result<bool>(const Row&)>& on_row) override {
    const SqliteStatement statement = KEELSON_TRY(prepare(query));
    Result<bool> going = true;
    KEELSON_TRY(execute(statement.get(), values, [&](const Row& row) {
      going = on_row(row);
      return going.value_or(false);
    }));
    KEELSON_TRY(std::move(going));
    return {};
  }

 private:
  [[nodiscard]] Failure failure() const {
    const std::string message = sqlite3_errmsg(handle_.get());
    switch (sqlite3_errcode(handle_.get())) {
      case SQLITE_FULL:
        return sqlite_disk_full();
      case SQLITE_IOERR:
      case SQLITE_CANTOPEN:
        return has_no_room(file_) ? sqlite_disk_full() : fail(Code::unavailable, message);
      case SQLITE_NOTADB:
        return fail(Code::invalid, "the file is not a SQLite database: name another");
      case SQLITE_CORRUPT:
        return fail(Code::malformed, message + ": restore the file, or sync into a new one");
      case SQLITE_READONLY:
      case SQLITE_PERM:
        return fail(Code::forbidden, message + ": check who may write the file and its folder");
      case SQLITE_TOOBIG:
        return fail(Code::invalid, message);
      default:
        return fail(Code::unavailable, message);
    }
  }

  Result<SqliteStatement> prepare(std::string_view text) {
    // To SQLite `$2` is a name, and `?2` a number.
    std::string numbered(text);
    std::ranges::replace(numbered, '$', '?');
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), numbered.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
      return failure();
    }
    return SqliteStatement(statement, sqlite3_finalize);
  }

  Result<sqlite3_stmt*> prepared(std::string_view text) {
    auto found = statements_.find(text);
    if (found == statements_.end()) {
      SqliteStatement statement = KEELSON_TRY(prepare(text));
      found = statements_.emplace(text, std::move(statement)).first;
    }
    return found->second.get();
  }

  template <class Visit>
  Result<> execute(sqlite3_stmt* statement, std::span<const Value> values, const Visit& visit) {
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> reset(statement, sqlite3_reset);
    int index = 0;
    for (const Value& value : values) {
      ++index;
      const int bound = value.is_text
                            ? sqlite3_bind_text64(statement, index, value.text.data(),
                                                  value.text.size(), SQLITE_STATIC, SQLITE_UTF8)
                        : value.number ? sqlite3_bind_int64(statement, index, *value.number)
                                       : sqlite3_bind_null(statement, index);
      if (bound != SQLITE_OK) return failure();
    }
    for (;;) {
      const int status = sqlite3_step(statement);
      if (status == SQLITE_DONE) return {};
      if (status != SQLITE_ROW) return failure();
      if (!visit(SqliteRow(statement))) return {};
    }
  }

  std::filesystem::path file_;
  bool single_use_ = false;
  SqliteHandle handle_{nullptr, sqlite3_close};
  std::map<std::string, SqliteStatement, std::less<>> statements_;
};

// SQLite would let everyone read it. Its other files take their mode from this one.
Result<> create_private_file(const std::filesystem::path& file) {
  const int descriptor = ::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  const int error = descriptor < 0 ? errno : 0;
  if (descriptor >= 0) ::close(descriptor);
  if (error == 0 || error == EEXIST) return {};
  if (error == ENOSPC || error == EDQUOT) return sqlite_disk_full();
  if (error == ENOENT) return fail(Code::invalid, "the file's folder doesn't exist: create it");
  return fail(Code::invalid, "can't create the file: " + std::generic_category().message(error));
}

}  // namespace

Result<std::unique_ptr<Connection>> connect_sqlite(const std::string& path, Access access) {
  const std::filesystem::path file = path;
  if (access == Access::create) KEELSON_TRY(create_private_file(file));
  std::error_code error;
  if (std::filesystem::is_directory(file, error)) {
    return fail(Code::invalid, "that is a folder: name a file in it");
  }
  if (::access(file.c_str(), R_OK) != 0) {
    if (errno == EACCES) return fail(Code::forbidden, "this user may not read the file");
    return fail(Code::not_found, "there is no such file: `keelson sync` creates it");
  }
  auto connection = std::make_unique<SqliteConnection>(file);
  Result<> opened = connection->open(access, false);
  if (!opened && access == Access::read && opened.error().reason == disk_full) {
    connection = std::make_unique<SqliteConnection>(file);
    opened = connection->open(access, true);
  }
  KEELSON_TRY(std::move(opened));
  if (access == Access::create) KEELSON_TRY(connection->start_log());
  return connection;
}

}  // namespace keelson::sync::sql
