#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <keelson/api/json_scanner.h>
#include <keelson/core/result.h>

namespace keelson::detail {

/// The most that one item of a list, or one event of a watch, may take.
inline constexpr std::size_t max_item_bytes = std::size_t{64} << 20;

Failure item_too_large();

/// Cuts a body that arrives in chunks into pieces. Only a piece that spans chunks is copied. A
/// piece lasts until the next call. Nothing, as an answer, means that the chunk is used up.
class ChunkInput {
 public:
  /// `chunk` must last until it is used up.
  void feed(std::string_view chunk) { chunk_ = chunk; }

  /// The next `size` bytes. After an answer of nothing, ask for the same size.
  std::optional<std::string_view> take(std::size_t size);

  /// Skips white space and shows the next character. `take(1)` moves past it.
  std::optional<char> peek_json();
  /// The text of the JSON value that starts here. It finds the end and checks nothing else.
  Result<std::optional<std::string_view>> take_json();

  /// Whether a piece has begun and not ended.
  [[nodiscard]] bool within_piece() const { return gathering_; }

 private:
  std::optional<std::string_view> cut(std::size_t size, bool complete);

  std::string_view chunk_;
  std::string gathered_;
  bool gathering_ = false;
  JsonScanner scanner_;
};

/// Walks the members of JSON objects that follow one another, and the elements of their `items`.
class JsonMembers {
 public:
  struct Part {
    enum class Type { member, item, end };
    Type type;
    std::string_view key;  ///< With its quotes.
    std::string_view value;
  };

  Result<std::optional<Part>> next(ChunkInput& input);
  [[nodiscard]] bool between_objects() const { return expect_ == Expect::object; }
  /// Whether there has been an array called `items`, even an empty one.
  [[nodiscard]] bool saw_items() const { return saw_items_; }

 private:
  enum class Expect { object, key, colon, value, after_value, item, after_item };

  /// Whether `c` is punctuation that belongs here. If so, moves on.
  bool follow(char c);

  Expect expect_ = Expect::object;
  std::string key_;
  bool saw_items_ = false;
};

}  // namespace keelson::detail
