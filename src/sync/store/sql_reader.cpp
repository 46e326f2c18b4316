#include <keelson/sync/query.h>

#include "catalog.h"
#include "database.h"
#include "search.h"

namespace keelson::sync {
namespace sql {
namespace {

class SqlReader final : public Reader {
 public:
  explicit SqlReader(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  Result<Catalog> catalog() override { return in_snapshot<Catalog>(read_catalog); }

  Result<Position> position() override {
    return KEELSON_TRY(in_snapshot<Head>(read_head)).position;
  }

  Result<Page> find(const Query& query, std::stop_token stop) override {
    return in_snapshot<Page>(
        [&](Connection& connection) { return find_objects(connection, texts_, query, stop); });
  }

  Result<HistoryPage> history(const HistoryQuery& query, std::stop_token stop) override {
    return in_snapshot<HistoryPage>(
        [&](Connection& connection) { return find_changes(connection, texts_, query, stop); });
  }

  Result<std::vector<Gap>> gaps(const Filter& filter) override {
    return in_snapshot<std::vector<Gap>>(
        [&](Connection& connection) { return read_gaps(connection, filter); });
  }

 private:
  template <class T, class Work>
  Result<T> in_snapshot(const Work& work) {
    T answer;
    KEELSON_TRY(database_->read("read", [&](Connection& connection) -> Result<> {
      answer = KEELSON_TRY(work(connection));
      return {};
    }));
    return answer;
  }

  std::unique_ptr<Database> database_;
  Texts texts_;
};

}  // namespace
}  // namespace sql

Result<std::unique_ptr<Reader>> open_reader(const std::string& url) {
  auto database = KEELSON_TRY(sql::Database::open(url, sql::Access::read));
  return std::make_unique<sql::SqlReader>(std::move(database));
}

}  // namespace keelson::sync
