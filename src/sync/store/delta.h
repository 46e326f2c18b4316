#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A delta is a JSON array, so that SQL can apply it too. `[offset, size]` stands for those bytes of
// the base and a string for itself: `[[0,120],"Running",[127,900]]`.
namespace keelson::sync::sql {

/// Finds stretches of a text by their content.
class TextIndex {
 public:
  struct Match {
    std::size_t from = 0;
    std::size_t size = 0;
  };

  explicit TextIndex(std::string_view base);

  /// A long stretch of the base that `wanted` starts with, or one of size 0. Only every eighth
  /// place is known.
  [[nodiscard]] Match find(std::string_view base, std::string_view wanted) const;

 private:
  // Places are counted from 1. Each slot has a chain of them.
  std::vector<std::uint32_t> first_;
  std::vector<std::uint32_t> next_;
  int shift_;
};

/// Sets `delta` to what turns `base` into `target`, which is UTF-8. False if that takes more than
/// `limit` bytes. Without an index of `base`, one is made if the two differ by more than values.
bool make_delta(std::string_view base, const TextIndex* index, std::string_view target,
                std::size_t limit, std::string& delta);

/// The delta that leaves a text as it is.
std::string identity_delta(std::size_t size);

/// False if `delta` is damaged, or doesn't fit `base`.
bool apply_delta(std::string_view base, std::string_view delta, std::string& target);

}  // namespace keelson::sync::sql
