#pragma once

#include <functional>
#include <string>
#include <vector>

#include <keelson/api/resource.h>
#include <keelson/core/json.h>
#include <keelson/core/result.h>

// The values that pass between flags, the cluster and printing.
namespace keelson::cli {

/// Objects as the user named them.
struct Selection {
  struct Reference {
    std::string kind;  ///< Any name that the server knows it by, or a category.
    std::string name;  ///< Empty: all that the selectors match.

    friend bool operator==(const Reference&, const Reference&) = default;
  };

  std::vector<Reference> references;
  std::vector<Json> manifests;
  std::string labels;
  std::string fields;
  bool all_namespaces = false;
};

/// One object, or those of one kind that match.
struct Scope {
  Resource resource;
  std::string ns;  ///< Empty: all, or the kind has none.
  std::string name;
  std::string labels;
  std::string fields;
};

struct Cell {
  std::string heading;
  std::string text;
  bool wide = false;  ///< Only for `-o wide`.
  bool is_name = false;
};

/// An object to show.
struct Item {
  Resource resource;
  Json object;  ///< In a table's row, perhaps only the metadata.
  std::vector<Cell> cells;
  std::string change;  ///< In a watch: `ADDED`, `MODIFIED` or `DELETED`.

  [[nodiscard]] std::string metadata(std::string_view field) const {
    return std::string(object["metadata"][field].string_or());
  }
};

/// An error ends the reading.
using EachItem = std::function<Result<>(Item)>;

}  // namespace keelson::cli
