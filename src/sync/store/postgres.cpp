#include <algorithm>
#include <array>
#include <map>

#include <endian.h>
#include <fmt/format.h>
#include <libpq-fe.h>

#include <keelson/core/text.h>

#include "connection.h"

namespace keelson::sync::sql {
namespace {

using PostgresHandle = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using PostgresResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

class PostgresRow final : public Row {
 public:
  PostgresRow(const PGresult* result, int row) : result_(result), row_(row) {}

  [[nodiscard]] std::optional<std::int64_t> optional(int column) const override {
    return parse_int(text(column));
  }
  [[nodiscard]] std::string_view text(int column) const override {
    return {PQgetvalue(result_, row_, column),
            static_cast<std::size_t>(PQgetlength(result_, row_, column))};
  }

 private:
  const PGresult* result_;
  int row_;
};

// Values in libpq's binary form, in which text needs no copy.
struct PostgresParameters {
  explicit PostgresParameters(std::span<const Value> values)
      : count(static_cast<int>(values.size())), formats(values.size(), 1) {
    constexpr Oid bigint = 20;
    constexpr Oid text = 25;
    numbers.reserve(values.size());
    for (const Value& value : values) {
      numbers.push_back(htobe64(static_cast<std::uint64_t>(value.number.value_or(0))));
      types.push_back(value.is_text ? text : bigint);
      sizes.push_back(static_cast<int>(value.is_text ? value.text.size() : sizeof(std::uint64_t)));
      data.push_back(value.is_text  ? value.text.data()
                     : value.number ? reinterpret_cast<const char*>(&numbers.back())
                                    : nullptr);
    }
  }

  int count;
  std::vector<int> formats;
  std::vector<std::uint64_t> numbers;
  std::vector<Oid> types;
  std::vector<int> sizes;
  std::vector<const char*> data;
};

std::string libpq_message(const PGconn* handle) {
  std::string message;
  for (const std::string_view line : split(PQerrorMessage(handle), '\n')) {
    if (!trim(line).empty()) message += (message.empty() ? "" : " ") + printable(trim(line));
  }
  return message.empty() ? "the connection was lost" : message;
}

class PostgresConnection final : public Connection {
 public:
  explicit PostgresConnection(PostgresHandle handle) : handle_(std::move(handle)) {}

  [[nodiscard]] Dialect dialect() const override { return Dialect::postgres; }
  [[nodiscard]] bool reusable() const override {
    return PQtransactionStatus(handle_.get()) == PQTRANS_IDLE &&
           PQpipelineStatus(handle_.get()) == PQ_PIPELINE_OFF;
  }

  Result<> script(const std::string& statements) override {
    KEELSON_TRY(checked(PQexec(handle_.get(), statements.c_str())));
    return {};
  }

  Result<> run_each(std::string_view statement, const Rows& rows, const OnRow& on_row) override {
    if (rows.size() == 0) return {};
    const std::string name = KEELSON_TRY(prepared(statement, rows[0]));
    // Replies wait in memory until all of a round is sent.
    constexpr std::size_t round = 256;
    for (std::size_t first = 0; first < rows.size(); first += round) {
      KEELSON_TRY(pipeline(name, rows, first, std::min(first + round, rows.size()), on_row));
    }
    return {};
  }

  Result<std::vector<std::int64_t>> insert_each(std::string_view statement,
                                                const Rows& rows) override {
    std::vector<std::int64_t> ids(rows.size());
    KEELSON_TRY(run_each(std::string(statement) + " RETURNING id", rows,
                         [&](std::size_t index, const Row& row) { ids[index] = row.number(0); }));
    return ids;
  }

  Result<> stream(const std::string& query, std::span<const Value> values,
                  const std::function<Result<bool>(const Row&)>& on_row) override {
    const PostgresParameters p(values);
    const std::string declaration = "DECLARE found NO SCROLL CURSOR FOR " + query;
    KEELSON_TRY(checked(PQexecParams(handle_.get(), declaration.c_str(), p.count, p.types.data(),
                                     p.data.data(), p.sizes.data(), p.formats.data(), 0)));
    constexpr int most = 600;
    const std::string fetch = fmt::format("FETCH {} FROM found", most);
    for (bool going = true; going;) {
      const PostgresResult result = KEELSON_TRY(checked(PQexec(handle_.get(), fetch.c_str())));
      const int size = PQntuples(result.get());
      for (int row = 0; row < size && going; ++row) {
        going = KEELSON_TRY(on_row(PostgresRow(result.get(), row)));
      }
      going = going && size == most;
    }
    return script("CLOSE found");
  }

 private:
  Result<PostgresResult> checked(PGresult* raw) {
    PostgresResult result(raw, PQclear);
    const ExecStatusType status = PQresultStatus(raw);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_PIPELINE_SYNC) {
      return result;
    }
    // Only the primary message is used, since the details may quote an object.
    const char* state = PQresultErrorField(raw, PG_DIAG_SQLSTATE);
    const char* primary = PQresultErrorField(raw, PG_DIAG_MESSAGE_PRIMARY);
    if (state == nullptr || primary == nullptr) return lost();
    const std::string_view code = state;
    Error error{.code = Code::unavailable, .message = printable(primary)};
    if (code == "53100") error.reason = disk_full;
    if (code == "42501") error.code = Code::forbidden;
    if (code.starts_with("22") || code.starts_with("54")) error.code = Code::invalid;
    if (code == "42P07") {
      error.code = Code::invalid;
      error.message += ": give the mirror a database or a schema of its own";
    }
    return fail(std::move(error));
  }

  [[nodiscard]] Failure lost() const {
    return fail(Code::unavailable, libpq_message(handle_.get()));
  }

  Result<std::string> prepared(std::string_view statement, std::span<const Value> sample) {
    if (const auto found = names_.find(statement); found != names_.end()) return found->second;
    std::string name = fmt::format("s{}", names_.size());
    const PostgresParameters p(sample);
    KEELSON_TRY(checked(PQprepare(handle_.get(), name.c_str(), std::string(statement).c_str(),
                                  p.count, p.types.data())));
    names_.emplace(statement, name);
    return name;
  }

  // A failure leaves the connection in pipeline mode, so that it isn't used again.
  Result<> pipeline(const std::string& name, const Rows& rows, std::size_t first, std::size_t end,
                    const OnRow& on_row) {
    PGconn* handle = handle_.get();
    if (PQenterPipelineMode(handle) == 0) return lost();
    for (std::size_t index = first; index < end; ++index) {
      const PostgresParameters p(rows[index]);
      if (PQsendQueryPrepared(handle, name.c_str(), p.count, p.data.data(), p.sizes.data(),
                              p.formats.data(), 0) == 0) {
        return lost();
      }
    }
    if (PQpipelineSync(handle) == 0) return lost();
    for (std::size_t index = first; index < end; ++index) {
      const PostgresResult result = KEELSON_TRY(checked(PQgetResult(handle)));
      for (int row = 0; on_row && row < PQntuples(result.get()); ++row) {
        on_row(index, PostgresRow(result.get(), row));
      }
      PQclear(PQgetResult(handle));  // The null that ends a statement's results.
    }
    KEELSON_TRY(checked(PQgetResult(handle)));
    if (PQexitPipelineMode(handle) == 0) return lost();
    return {};
  }

  PostgresHandle handle_;
  std::map<std::string, std::string, std::less<>> names_;
};

// libpq quotes what it can't parse, and takes parts of a badly escaped password for the host.
Result<> check_postgres_url(const std::string& url) {
  const std::size_t start = url.find("://");
  const std::size_t at = url.rfind('@');
  const bool ambiguous = start == std::string::npos ||
                         (at != std::string::npos && url.find_first_of("@/?", start + 3) != at);
  PQconninfoOption* options = ambiguous ? nullptr : PQconninfoParse(url.c_str(), nullptr);
  if (options == nullptr) {
    return fail(Code::invalid,
                "the URL must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, "
                "with libpq's parameters, and with any of @ / ? & % inside a part percent-encoded");
  }
  PQconninfoFree(options);
  return {};
}

}  // namespace

Result<std::unique_ptr<Connection>> connect_postgres(const std::string& url) {
  KEELSON_TRY(check_postgres_url(url));
  // The URL overrides what stands before it.
  const std::array<const char*, 9> names{
      "connect_timeout",  "keepalives_idle",  "keepalives_interval",
      "keepalives_count", "tcp_user_timeout", "fallback_application_name",
      "dbname",           "client_encoding"};
  const std::array<const char*, 9> values{"10",    "10",      "5",         "4",
                                          "30000", "keelson", url.c_str(), "UTF8"};
  PostgresHandle handle(PQconnectdbParams(names.data(), values.data(), 1), PQfinish);
  if (PQstatus(handle.get()) != CONNECTION_OK) {
    return fail(Code::unavailable, libpq_message(handle.get()));
  }
  PQsetNoticeProcessor(handle.get(), [](void*, const char*) {}, nullptr);
  const char* encoding = PQparameterStatus(handle.get(), "server_encoding");
  if (encoding == nullptr || std::string_view(encoding) != "UTF8") {
    return fail(Code::invalid, "the database must be created with ENCODING 'UTF8'");
  }
  auto connection = std::make_unique<PostgresConnection>(std::move(handle));
  // A frozen writer must not keep its locks. Plans that were made while the tables were small must
  // still serve when they are large.
  KEELSON_TRY(connection->script(
      "SET idle_in_transaction_session_timeout = '20s'; SET enable_seqscan = off; SET jit = off"));
  return connection;
}

}  // namespace keelson::sync::sql
