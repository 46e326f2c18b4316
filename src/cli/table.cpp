#include "table.h"

#include <algorithm>

#include <keelson/core/text.h>

#include "terminal.h"

namespace keelson::cli {

std::string format_table(std::vector<std::vector<std::string>> rows) {
  std::vector<std::size_t> widths;
  return format_table(std::move(rows), widths);
}

std::string format_table(std::vector<std::vector<std::string>> rows,
                         std::vector<std::size_t>& widths) {
  constexpr std::size_t gap = 3;
  for (auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], display_width(row[i]));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text.append(row[i]).append(widths[i] + gap - display_width(row[i]), ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace keelson::cli
