#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include <keelson/core/log.h>
#include <keelson/core/text.h>

namespace keelson::log {
namespace {

constexpr std::array<std::string_view, 5> level_names{"debug", "info", "warn", "error", "off"};

Level level_from_environment() {
  const char* name = std::getenv("KEELSON_LOG");
  return name != nullptr ? parse_level(name).value_or(Level::info) : Level::info;
}

struct Logger {
  std::atomic<Level> level = level_from_environment();
  std::mutex mutex;
  Format format = Format::text;
  std::function<void(const Record&)> sink;
};

Logger& logger() {
  // Never destroyed, so that destructors of other statics may log.
  static auto* const instance = new Logger();
  return *instance;
}

void emit(Level level, std::string_view message, Fields fields) {
  if (!enabled(level)) return;
  const Record record{std::chrono::system_clock::now(), level, message, fields};
  const std::lock_guard lock(logger().mutex);
  if (logger().sink) {
    logger().sink(record);
    return;
  }
  const std::string line = render(record, logger().format) + '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

std::string field_text(const Json& value) {
  const std::string_view text = value.string_or();
  const bool bare = !text.empty() && text.find_first_of(" \"=") == std::string_view::npos;
  return printable(bare ? std::string(text) : value.dump());
}

}  // namespace

void debug(std::string_view message, Fields fields) { emit(Level::debug, message, fields); }
void info(std::string_view message, Fields fields) { emit(Level::info, message, fields); }
void warn(std::string_view message, Fields fields) { emit(Level::warn, message, fields); }
void error(std::string_view message, Fields fields) { emit(Level::error, message, fields); }

bool enabled(Level level) { return level >= logger().level.load(std::memory_order_relaxed); }

void set_level(Level level) { logger().level = level; }

Result<Level> parse_level(std::string_view name) {
  for (std::size_t i = 0; i < level_names.size(); ++i) {
    if (level_names[i] == to_lower(name)) return static_cast<Level>(i);
  }
  return fail(Code::invalid,
              quote(name) + " is not a log level; use debug, info, warn, error or off");
}

void set_format(Format format) {
  const std::lock_guard lock(logger().mutex);
  logger().format = format;
}

void set_sink(std::function<void(const Record&)> sink) {
  const std::lock_guard lock(logger().mutex);
  logger().sink.swap(sink);
}

std::string render(const Record& record, Format format) {
  const std::string time = format_micro_time(record.time);
  std::string level(level_names[static_cast<std::size_t>(record.level)]);
  if (format == Format::json) {
    Json line;
    for (const Json::Field& field : record.fields) line[field.key] = field.value;
    line["ts"] = time;
    line["level"] = level;
    line["msg"] = record.message;
    return line.dump();
  }
  level.resize(5, ' ');
  std::string line = time + ' ' + level + ' ' + printable(record.message);
  for (const Json::Field& field : record.fields) {
    line += ' ' + printable(field.key) + '=' + field_text(field.value);
  }
  return line;
}

}  // namespace keelson::log
