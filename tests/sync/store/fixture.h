#pragma once

#include <memory>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/core/json.h>
#include <keelson/sync/query.h>

#include "support/must.h"

namespace keelson::sync::store_test {

using namespace std::chrono_literals;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Names = std::vector<std::string>;

/// A folder that goes with this object.
struct Scratch {
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string path;
};

Kind kind_named(const std::string& plural);

/// An object whose UID follows from its key. `extra` is merged into it.
Change put(std::string_view key, int version, const std::string& extra = "{}");
Change removal(std::string_view key, int version);

/// What the database's own shell prints for some SQL, with `|` between columns.
std::string shell(const std::string& url, const std::string& sql);

/// A new store of the scheme that is the parameter, in which `east` is claimed and has `pods`.
class SqlStores : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  [[nodiscard]] bool on_sqlite() const { return GetParam() == "sqlite"; }
  std::string new_url();
  /// Opens `url` afresh, as a restarted process would.
  void reopen();

  /// Writes to `pods`, and returns how many changes made a difference.
  std::size_t write(std::vector<Change> changes, Batch batch = {});
  void trim(const Retention& retention);

  /// The keys of what a query finds, over all its pages.
  Names keys(Query query = {});
  std::string json_of(const std::string& name);
  /// All of history, as lines such as `added a/web`.
  Names story(HistoryQuery query = {});
  /// The rows that objects and their history take, over all tables.
  std::string row_count();

  Scratch scratch;
  ManualClock clock;
  std::string url;
  std::unique_ptr<Store> store;
  std::unique_ptr<Reader> reader;
  Claim east;
};

}  // namespace keelson::sync::store_test
