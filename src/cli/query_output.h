#pragma once

#include <optional>
#include <string>
#include <vector>

#include "../sync/serve/columns.h"
#include "kube/printer.h"

namespace keelson::cli {

/// Prints what a query finds: in the Printer's formats, and as `custom-columns=` and `jsonpath=`.
class QueryOutput {
 public:
  struct Options {
    PrintOptions print;
    std::string sort_by;
    bool show_images = false;
  };

  /// A format or a path that can't be read is wrong usage.
  [[nodiscard]] static Result<QueryOutput> create(const Terminal& out, const Options& options);

  /// Comes before the objects of each kind. Ages are counted until `now`.
  [[nodiscard]] Result<> begin(const sync::Kind& kind, Time now);
  [[nodiscard]] Result<> add(const std::string& cluster, Json object);
  [[nodiscard]] Result<> finish();

  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  struct Column {
    std::string heading;
    sync::serve::JsonPath path;
  };
  struct Held {
    Json rank;
    Item item;
  };

  QueryOutput(const Terminal& out, const PrintOptions& print) : out_(out), printer_(out, print) {}
  [[nodiscard]] std::vector<Cell> cells_of(const std::string& cluster, const Json& object) const;
  Result<> emit(Item item);
  Result<> release_held();

  Terminal out_;
  Printer printer_;
  bool tabular_ = false;
  bool show_images_ = false;
  std::vector<Column> custom_;
  std::optional<sync::serve::PathTemplate> template_;
  std::optional<sync::serve::JsonPath> sort_by_;
  Resource resource_;
  std::optional<sync::serve::Columns> columns_;
  Time now_;
  std::vector<Held> held_;
  Json templated_ = Json::array();
  std::size_t count_ = 0;
};

}  // namespace keelson::cli
