#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/result.h>

namespace keelson {

/// A text file as an editor may have saved it (UTF-8 or UTF-16, with or without a BOM, any line
/// endings), as UTF-8 with `\n`. Anything else is an error that names the line.
[[nodiscard]] Result<std::string> decode_text(std::string_view bytes);

/// Text from outside, made safe for one line of a terminal: control characters, bidirectional
/// overrides and bytes that aren't UTF-8 are shown as escapes.
[[nodiscard]] std::string printable(std::string_view text);

/// For an error message: `printable`, in double quotes, and cut if it is long.
[[nodiscard]] std::string quote(std::string_view text);

/// At most `max_bytes` of the start, without splitting a character.
[[nodiscard]] std::string_view truncate(std::string_view text, std::size_t max_bytes);

/// Without ASCII white space at either end.
[[nodiscard]] std::string_view trim(std::string_view text);

/// The parts between separators, empty ones included. They point into `text`.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

/// ASCII letters in lower case.
[[nodiscard]] std::string to_lower(std::string_view text);

/// The whole of `text` as a decimal integer with an optional sign.
[[nodiscard]] std::optional<std::int64_t> parse_int(std::string_view text);

/// The standard alphabet, padded.
[[nodiscard]] std::string base64_encode(std::string_view bytes);
/// Ignores white space and missing padding. The error doesn't repeat the input.
[[nodiscard]] Result<std::string> base64_decode(std::string_view text);

}  // namespace keelson
