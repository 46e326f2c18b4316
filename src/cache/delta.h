#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace keelson::detail {

/// Finds eight bytes of a base by their content. It is built when it is first asked, and is worth
/// keeping for as long as more strings are compared with that base.
class BaseIndex {
 public:
  static constexpr std::size_t nowhere = SIZE_MAX;

  /// Of the places where `word` stands, one that is soon after `from`, if there is any such.
  std::size_t find(std::string_view base, std::uint64_t word, std::size_t from);

  /// Whether it has every word of the base. It samples them until it has proved worth more.
  [[nodiscard]] bool complete() const { return !first_.empty() && stride_ == 1; }

  /// Makes it ready for another base.
  void clear() { first_.clear(); }

 private:
  void build(std::string_view base, std::size_t least_stride);
  [[nodiscard]] std::size_t slot_of(std::uint64_t word) const;

  // Places are counted from 1, in strides. Each slot has a chain of them, in rising order.
  std::vector<std::uint16_t> first_;
  std::vector<std::uint16_t> next_;
  std::size_t stride_ = 1;
  std::size_t finds_ = 0;  // Since it was built.
  int shift_ = 0;
};

/// Appends to `out` the instructions that rebuild `target` from `base`. Gives up and returns false
/// as soon as they are sure to take more than `limit` bytes. `index` is new, cleared, or has only
/// been used with this base.
///
/// It compares bytes and knows no format, so it serves protobuf and JSON alike, and can't lose a
/// field that it doesn't understand.
bool append_delta(std::string_view base, BaseIndex& index, std::string_view target,
                  std::size_t limit, std::string& out);

inline bool append_delta(std::string_view base, std::string_view target, std::size_t limit,
                         std::string& out) {
  BaseIndex index;
  return append_delta(base, index, target, limit, out);
}

/// `delta` must be what append_delta made from this base.
std::string apply_delta(std::string_view base, std::string_view delta);

/// The size of what apply_delta would return.
std::size_t delta_target_size(std::string_view delta);

}  // namespace keelson::detail
