#include "nearest.h"

#include <algorithm>
#include <numeric>

#include <keelson/core/text.h>

namespace keelson::cli {
namespace {

/// A slip is a letter that is added, dropped or changed, or two that swap places.
std::size_t slips_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t changed = above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({changed, above[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::size_t> nearest_word(std::string_view typed,
                                        const std::vector<std::string>& words) {
  const std::string word = to_lower(truncate(typed, 64));
  std::optional<std::size_t> nearest;
  std::size_t least = word.size() < 4 ? 2 : 3;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::size_t slips = slips_between(word, words[index]);
    if (slips >= least) continue;
    least = slips;
    nearest = index;
  }
  return nearest;
}

}  // namespace keelson::cli
