#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/result.h>

// What the stores need of SQLite and of PostgreSQL. Parameters are written $1, $2, ...
namespace keelson::sync::sql {

enum class Dialect { sqlite, postgres };
enum class Access { read, write, create };

/// The `Error::reason` of a full disk.
inline constexpr std::string_view disk_full = "DiskFull";

/// A parameter. It borrows its text. Only a number can be NULL.
struct Value {
  Value(std::int64_t value) : number(value) {}
  Value(std::optional<std::int64_t> value) : number(value) {}
  Value(std::string_view value) : text(value.empty() ? "" : value), is_text(true) {}
  Value(const std::string& value) : Value(std::string_view(value)) {}

  std::optional<std::int64_t> number;
  std::string_view text;
  bool is_text = false;
};

/// The parameters for running one statement many times.
class Rows {
 public:
  void add(std::initializer_list<Value> row) {
    values_.insert(values_.end(), row);
    ++size_;
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<const Value> operator[](std::size_t index) const {
    const std::size_t width = values_.size() / size_;
    return std::span(values_).subspan(index * width, width);
  }

 private:
  std::vector<Value> values_;
  std::size_t size_ = 0;
};

/// One row of a result, valid during the call that is given it. NULL reads as 0 or "".
class Row {
 public:
  [[nodiscard]] virtual std::optional<std::int64_t> optional(int column) const = 0;
  [[nodiscard]] virtual std::string_view text(int column) const = 0;
  [[nodiscard]] std::int64_t number(int column) const { return optional(column).value_or(0); }
  [[nodiscard]] std::string string(int column) const { return std::string(text(column)); }

 protected:
  ~Row() = default;
};

/// For one thread at a time.
class Connection {
 public:
  /// Is told which set of parameters gave the row. It must not use the connection.
  using OnRow = std::function<void(std::size_t, const Row&)>;

  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  [[nodiscard]] virtual Dialect dialect() const = 0;
  /// Whether it is healthy and outside a transaction.
  [[nodiscard]] virtual bool reusable() const = 0;

  /// Fails as a full disk does, if this transaction grows the database into the room that trimming
  /// needs. Only a database on this machine can tell.
  virtual Result<> check_room() { return {}; }

  /// Runs statements that have no parameters.
  virtual Result<> script(const std::string& statements) = 0;
  /// Runs a statement for each of `rows`, without a round trip for each. It stays prepared.
  virtual Result<> run_each(std::string_view statement, const Rows& rows, const OnRow& on_row) = 0;
  /// The same for an INSERT. Returns the `id` of each new row.
  virtual Result<std::vector<std::int64_t>> insert_each(std::string_view statement,
                                                        const Rows& rows) = 0;
  /// Runs a query that was put together for one use, inside a transaction and in bounded memory,
  /// for as long as `on_row` returns true. That may use the connection, but not `stream`.
  virtual Result<> stream(const std::string& query, std::span<const Value> values,
                          const std::function<Result<bool>(const Row&)>& on_row) = 0;

  Result<> run(std::string_view statement, std::initializer_list<Value> values,
               const std::function<void(const Row&)>& on_row = {}) {
    Rows rows;
    rows.add(values);
    return run_each(statement, rows, [&](std::size_t, const Row& row) {
      if (on_row) on_row(row);
    });
  }

  /// The first column of a query's only row, if there is one.
  Result<std::optional<std::int64_t>> number(std::string_view query,
                                             std::initializer_list<Value> values) {
    std::optional<std::int64_t> found;
    KEELSON_TRY(run(query, values, [&](const Row& row) { found = row.optional(0); }));
    return found;
  }
};

Result<std::unique_ptr<Connection>> connect_sqlite(const std::string& path, Access access);
Result<std::unique_ptr<Connection>> connect_postgres(const std::string& url);

}  // namespace keelson::sync::sql
