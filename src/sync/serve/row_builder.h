#pragma once

#include <string>
#include <string_view>

#include <keelson/core/age.h>

#include "columns.h"
#include "terms.h"

namespace keelson::sync::serve {

/// One object on its way into a table.
struct RowBuilder {
  const Json& object;
  Time now;
  const Json& metadata = object["metadata"];
  const Json& spec = object["spec"];
  const Json& status = object["status"];
  TableRow cells;

  void add(std::string heading, Json value) {
    cells.push_back({std::move(heading), std::move(value)});
  }
  void wide(std::string heading, Json value) {
    cells.push_back({std::move(heading), std::move(value), true});
  }
  void age() { add("Age", since(metadata["creationTimestamp"])); }

  [[nodiscard]] std::string since(const Json& stamp, const char* otherwise = "<unknown>") const {
    const auto time = parse_time(stamp.string_or());
    return time && *time > Time() ? format_age(now - *time) : otherwise;
  }
};

[[nodiscard]] inline std::string or_none(std::string_view text, const char* none = "<none>") {
  return text.empty() ? none : std::string(text);
}

[[nodiscard]] inline std::string out_of(std::int64_t some, std::int64_t all) {
  return std::to_string(some) + "/" + std::to_string(all);
}

/// One field of each item of a list.
[[nodiscard]] Words each_of(const Json& list, std::string_view field);
/// `a=b,c=d`, or `<none>`.
[[nodiscard]] std::string label_pairs(const Json& labels);
/// `True`, `False`, `Unknown` or nothing.
[[nodiscard]] std::string_view condition_status(const Json& status, std::string_view type);

/// False if `kind` is no pod or workload.
bool add_workload_cells(RowBuilder& row, std::string_view kind);

}  // namespace keelson::sync::serve
