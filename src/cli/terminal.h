#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

namespace keelson::cli {

enum class Style { plain, bold, dim, red, green, yellow, blue, magenta, cyan };

/// An output stream, and what it can show.
struct Terminal {
  struct Size {
    int columns = 80;
    int rows = 24;
  };

  std::FILE* stream = stdout;
  bool interactive = false;  ///< A terminal that can move its cursor, for live displays.
  bool colour = false;       ///< Interactive, and NO_COLOR is unset or empty.
  bool unicode = false;      ///< The locale is UTF-8.

  [[nodiscard]] static Terminal detect(std::FILE* stream);

  /// Asks anew each time, since a window can be resized.
  [[nodiscard]] Size size() const;

  /// `text` in `style`, or as it is without colour.
  [[nodiscard]] std::string paint(Style style, std::string_view text) const;

  /// Writes and flushes. Pass text from outside through `printable` first.
  void write(std::string_view text) const;
};

/// The columns that `text` takes: one for each character, and none for what `paint` added.
[[nodiscard]] std::size_t display_width(std::string_view text);

}  // namespace keelson::cli
