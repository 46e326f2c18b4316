#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/result.h>
#include <keelson/core/time.h>

/// Structured logs: a constant message, and fields for what varies. All of it is thread-safe.
///
///     log::warn("watch failed", {{"kind", kind}, {"error", error.text()}});
namespace keelson::log {

enum class Level { debug, info, warn, error, off };
enum class Format { text, json };

using Fields = std::initializer_list<Json::Field>;

/// Valid only during the call that receives it.
struct Record {
  Time time;
  Level level = Level::info;
  std::string_view message;
  std::span<const Json::Field> fields;
};

void debug(std::string_view message, Fields fields = {});
void info(std::string_view message, Fields fields = {});
void warn(std::string_view message, Fields fields = {});
void error(std::string_view message, Fields fields = {});

/// Fields are built even for a record that is dropped, so ask first on a hot path.
[[nodiscard]] bool enabled(Level level);

/// The default is `info`, or what the variable KEELSON_LOG names.
void set_level(Level level);
[[nodiscard]] Result<Level> parse_level(std::string_view name);

/// How records are written to stderr. The default is `text`.
void set_format(Format format);

/// Sends records to `sink` instead of stderr, one call at a time; an empty one restores stderr.
/// Once this returns, the previous sink is no longer running. A sink must not log.
void set_sink(std::function<void(const Record&)> sink);

/// One line without its newline, and safe for a terminal.
[[nodiscard]] std::string render(const Record& record, Format format = Format::text);

}  // namespace keelson::log
