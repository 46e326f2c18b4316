#pragma once

#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/sync/store.h>

#include "json_path.h"

namespace keelson::sync::serve {

struct TableCell {
  std::string heading;
  Json value;
  bool wide = false;  ///< Only for `-o wide`.
};
using TableRow = std::vector<TableCell>;

/// The columns that an API server shows for a kind: those of the common built-in kinds, a custom
/// kind's printer columns, or else the name and the age.
class Columns {
 public:
  explicit Columns(const Kind& kind);

  /// Any value gives the same headings, null too.
  [[nodiscard]] TableRow row(const Json& object, Time now) const;

 private:
  struct Declared {
    std::string heading;
    JsonPath path;
    bool date = false;
    bool wide = false;
  };

  std::string kind_;
  std::vector<Declared> declared_;
};

/// A word or two on how an object is doing, such as `CrashLoopBackOff` or `2/3 ready`, or nothing.
[[nodiscard]] std::string condition_of(const TableRow& row);

/// When an Event last happened, whichever API wrote it.
[[nodiscard]] Time event_time(const Json& event);

}  // namespace keelson::sync::serve
