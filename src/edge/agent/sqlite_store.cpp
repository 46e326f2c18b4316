#include <cerrno>
#include <filesystem>
#include <system_error>
#include <tuple>
#include <utility>

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <keelson/core/text.h>

#include "agent/cipher.h"
#include "agent/store.h"

namespace keelson::edge::agent {
namespace {

constexpr int store_format = 1;
/// The record that a new file starts with, by which a wrong key is told from damage.
constexpr const char* key_check = "key-check";

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

std::string_view column_bytes(const Statement& row, int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row.get(), column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(row.get(), column))};
}

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(Cipher cipher) : cipher_(std::move(cipher)) {}

  Result<> open(const std::string& path) {
    // SQLite would make it readable to all. Closing any descriptor of a file drops the process's
    // locks on it, so one that exists is left alone.
    const int made = ::open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (made >= 0) {
      ::close(made);
    } else if (errno != EEXIST) {
      return fail(Code::unavailable, to_lower(std::generic_category().message(errno)));
    }
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &opened,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(opened);
    if (status != SQLITE_OK) return failure();
    // The kernel caches the file already, and its pages aren't ours to count.
    KEELSON_TRY(run("PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -128"));
    const std::string format = KEELSON_TRY(value_of("PRAGMA user_version"));
    if (parse_int(format) > store_format) {
      return fail(Code::invalid, "it has format " + format +
                                     ", which a newer Keelson wrote: upgrade, or delete it and "
                                     "let a hub fill it again");
    }
    KEELSON_TRY(
        run("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            "PRAGMA wal_autocheckpoint = 256; BEGIN EXCLUSIVE; COMMIT"));
    return format == "0" ? create() : check();
  }

  Result<> scan(const std::string& prefix, const Visit& visit) override {
    const Statement rows =
        KEELSON_TRY(prepare("SELECT key, value FROM records WHERE key >= ? ORDER BY key", prefix));
    while (KEELSON_TRY(step(rows))) {
      const std::string_view key = column_bytes(rows, 0);
      if (!key.starts_with(prefix)) break;
      const std::string value = KEELSON_TRY(cipher_.unseal(key, column_bytes(rows, 1)));
      KEELSON_TRY(visit(key, value));
    }
    return {};
  }

  Result<std::string> get(const std::string& key) override {
    return cipher_.unseal(key, KEELSON_TRY(sealed_value(key)));
  }

  Result<> commit(std::span<const StoreWrite> writes, Durability durability) override {
    KEELSON_TRY(run(durability == Durability::at_once ? "PRAGMA synchronous = FULL; BEGIN"
                                                      : "PRAGMA synchronous = NORMAL; BEGIN"));
    Result<> done;
    for (const StoreWrite& write : writes) {
      if (done) done = apply(write);
    }
    if (done) done = run("COMMIT");
    if (!done) sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    // SQLite takes a damaged log for a shorter one, and would quietly go back to an old list of
    // pods. So what matters doesn't stay there. If this fails, it is durable all the same.
    if (done && durability == Durability::at_once)
      std::ignore = run("PRAGMA wal_checkpoint(TRUNCATE)");
    return done;
  }

 private:
  Result<> create() {
    const std::string schema =
        "BEGIN; CREATE TABLE records (key TEXT PRIMARY KEY NOT NULL, value BLOB NOT NULL);"
        "PRAGMA user_version = " +
        std::to_string(store_format);
    KEELSON_TRY(run(schema.c_str()));
    KEELSON_TRY(apply({key_check, key_check}));
    return run("COMMIT");
  }

  Result<> check() {
    if (KEELSON_TRY(value_of("PRAGMA integrity_check(1)")) != "ok") {
      return fail(Code::malformed, "it fails SQLite's integrity check");
    }
    if (cipher_.unseal(key_check, KEELSON_TRY(sealed_value(key_check)))) return {};
    // If any other record opens, the key is right and this one is damaged.
    const Statement rows = KEELSON_TRY(prepare("SELECT key, value FROM records"));
    while (KEELSON_TRY(step(rows))) {
      if (cipher_.unseal(column_bytes(rows, 0), column_bytes(rows, 1))) {
        return fail(Code::malformed, "its first record is damaged");
      }
    }
    return fail(Code::invalid,
                "it is encrypted under another key: restore that key, or delete the store and let "
                "a hub fill it again");
  }

  Result<std::string> sealed_value(const std::string& key) {
    const Statement row = KEELSON_TRY(prepare("SELECT value FROM records WHERE key = ?", key));
    if (KEELSON_TRY(step(row))) return std::string(column_bytes(row, 0));
    return fail(Code::malformed, "the record " + quote(key) + " is missing");
  }

  Result<> apply(const StoreWrite& write) {
    std::string sealed;
    const Statement statement =
        KEELSON_TRY(prepare(write.value ? "INSERT INTO records VALUES (?, ?) ON CONFLICT (key) DO "
                                          "UPDATE SET value = excluded.value"
                                        : "DELETE FROM records WHERE key = ?",
                            write.key));
    if (write.value) {
      sealed = KEELSON_TRY(cipher_.seal(write.key, *write.value));
      sqlite3_bind_blob64(statement.get(), 2, sealed.data(), sealed.size(), SQLITE_STATIC);
    }
    KEELSON_TRY(step(statement));
    return {};
  }

  /// `key`, if given, is its first parameter and must outlive it.
  Result<Statement> prepare(const char* sql, std::string_view key = {}) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK) {
      return failure();
    }
    if (key.data() != nullptr) {
      sqlite3_bind_text64(prepared, 1, key.data(), key.size(), SQLITE_STATIC, SQLITE_UTF8);
    }
    return Statement(prepared, sqlite3_finalize);
  }

  /// Whether there is a row.
  Result<bool> step(const Statement& statement) {
    const int status = sqlite3_step(statement.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) return failure();
    return status == SQLITE_ROW;
  }

  Result<std::string> value_of(const char* sql) {
    const Statement row = KEELSON_TRY(prepare(sql));
    return std::string(KEELSON_TRY(step(row)) ? column_bytes(row, 0) : "");
  }

  Result<> run(const char* sql) {
    if (sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) return failure();
    return {};
  }

  Failure failure() {
    const std::string cause = printable(sqlite3_errmsg(handle_.get()));
    switch (sqlite3_errcode(handle_.get())) {
      case SQLITE_CORRUPT:
      case SQLITE_NOTADB:
      case SQLITE_ERROR:  // Our statements are fixed, so the schema isn't ours.
        return fail(Code::malformed, "the store is damaged: " + cause);
      case SQLITE_BUSY:
        return fail(Code::unavailable, "another process has it open: is an agent running already?");
      case SQLITE_FULL:
        return fail(Code::unavailable, "the store's disk is full: free some space");
      default:
        return fail(Code::unavailable, "the store failed: " + cause);
    }
  }

  Cipher cipher_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
};

}  // namespace

Result<std::shared_ptr<Store>> open_sqlite_store(const std::string& path, std::string_view secret) {
  auto store = std::make_shared<SqliteStore>(Cipher(secret));
  if (const Result<> opened = store->open(path); !opened) {
    return fail(opened.error().during("open the store " + printable(path)));
  }
  return store;
}

Result<> set_store_aside(const std::string& path) {
  std::error_code error;
  // The file goes first: SQLite ignores a log without one.
  std::filesystem::rename(path, path + ".damaged", error);
  if (error) return fail(Code::unavailable, "rename " + printable(path) + ": " + error.message());
  std::filesystem::remove(path + ".damaged-wal", error);
  std::filesystem::rename(path + "-wal", path + ".damaged-wal", error);
  return {};
}

}  // namespace keelson::edge::agent
