#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace keelson::cli {

/// Columns laid out as kubectl does. The first row is the heading. Cells may hold any text: they
/// are made safe for a terminal.
[[nodiscard]] std::string format_table(std::vector<std::vector<std::string>> rows);
/// For a table that is printed in parts: columns are at least `widths`, which grow as needed.
[[nodiscard]] std::string format_table(std::vector<std::vector<std::string>> rows,
                                       std::vector<std::size_t>& widths);

}  // namespace keelson::cli
