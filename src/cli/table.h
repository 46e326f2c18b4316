#pragma once

#include <string>
#include <vector>

namespace keelson::cli {

/// Columns laid out as kubectl does. The first row is the heading. Cells may hold any text: they
/// are made safe for a terminal.
[[nodiscard]] std::string format_table(std::vector<std::vector<std::string>> rows);

}  // namespace keelson::cli
