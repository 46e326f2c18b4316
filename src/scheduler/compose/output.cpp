#include "compose/output.h"

#include <keelson/core/clock.h>
#include <keelson/core/text.h>

#include "compose/labels.h"

namespace keelson::scheduler::compose {
namespace {

constexpr std::size_t frame_header_bytes = 8;
constexpr char complaint_stream = 3;
constexpr std::size_t longest_line = std::size_t{1} << 20;

std::string unix_time(Time time) {
  const auto since = std::max(time.time_since_epoch(), Time::duration::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(since);
  const std::string nanos = std::to_string(Duration(since - seconds).count());
  return std::to_string(seconds.count()) + "." + std::string(9 - nanos.size(), '0') + nanos;
}

// Nothing for the noise of health checks and copies.
std::optional<Event> event_of(const Json& message, const std::string& host) {
  const Json& attributes = message["Actor"]["Attributes"];
  const std::string action = text_of(message["Action"]);
  const std::string code = text_of(attributes["exitCode"]);
  struct Meaning {
    std::string_view action;
    std::string reason;
    std::string told;
    bool bad = false;
  };
  for (const Meaning& meaning : {
           Meaning{"create", "Created", "was created"},
           {"start", "Started", "has started"},
           {"restart", "Restarted", "was restarted"},
           {"kill", "Killing", "got signal " + text_of(attributes["signal"])},
           {"die", "Exited", "exited with status " + code, code != "0"},
           {"stop", "Stopped", "was stopped"},
           {"oom", "OOMKilled", "ran out of memory", true},
           {"pause", "Paused", "was paused"},
           {"unpause", "Resumed", "was resumed"},
           {"update", "Updated", "got other limits"},
           {"health_status: healthy", "Healthy", "passes its health check"},
           {"health_status: unhealthy", "Unhealthy", "fails its health check", true},
       }) {
    if (meaning.action != action) continue;
    const Time time(Duration(message["timeNano"].int_or()));
    return Event{.type = meaning.bad ? "Warning" : "Normal",
                 .reason = meaning.reason,
                 .message = "Container " + text_of(attributes["name"]) + " " + meaning.told,
                 .source = "docker",
                 .source_host = host,
                 .first_time = time,
                 .last_time = time,
                 .event_time = time,
                 .count = 1,
                 .action = action,
                 .reporting_component = "docker",
                 .reporting_instance = host};
  }
  return std::nullopt;
}

}  // namespace

Result<> LogFrames::feed(std::string_view bytes, const EachPiece& each) {
  const auto take = [&](std::size_t most) {
    const std::string_view taken = bytes.substr(0, most);
    bytes.remove_prefix(taken.size());
    return taken;
  };
  while (!bytes.empty()) {
    if (remaining_ == 0) {
      header_ += take(frame_header_bytes - header_.size());
      if (header_.size() < frame_header_bytes) break;
      stream_ = header_[0];
      if (static_cast<unsigned char>(stream_) > complaint_stream ||
          header_.substr(1, 3) != std::string(3, '\0')) {
        return fail(Code::malformed, "the Docker engine's log is not in frames");
      }
      for (const char byte : header_.substr(4)) {
        remaining_ = remaining_ << 8 | static_cast<unsigned char>(byte);
      }
      header_.clear();
      continue;
    }
    const std::string_view payload = take(remaining_);
    remaining_ -= payload.size();
    if (stream_ != complaint_stream) {
      KEELSON_TRY(each(payload));
      continue;
    }
    complaint_ += payload;
    if (remaining_ == 0 || complaint_.size() > longest_line) {
      return fail(Code::unavailable,
                  "the Docker engine says: " + printable(truncate(trim(complaint_), 2000)));
    }
  }
  return {};
}

Result<> LogFrames::finish() const {
  if (remaining_ == 0 && header_.empty()) return {};
  return fail(Code::unavailable, "the log was cut short");
}

Result<> read_json_lines(net::ResponseStream& stream, const Call& call,
                         const std::function<Result<>(const Json&)>& each) {
  std::string held;
  for (bool ended = false; !ended;) {
    const std::string_view more = KEELSON_TRY(stream.read(call.stop));
    ended = more.empty();
    held += ended ? "\n" : more;
    std::size_t start = 0;
    for (std::size_t end = 0; (end = held.find('\n', start)) != std::string::npos;) {
      const std::string_view line = trim(std::string_view(held).substr(start, end - start));
      start = end + 1;
      if (line.empty()) continue;
      const auto json = Json::parse(line);
      if (!json) return fail(Code::malformed, "the Docker engine sent a line that is not JSON");
      KEELSON_TRY(each(*json));
    }
    held.erase(0, start);
    if (held.size() > longest_line) {
      return fail(Code::limit_exceeded, "the Docker engine sent a line of more than 1 MiB");
    }
  }
  return {};
}

Result<> read_container_log(Engine& engine, const Json& id, const LogOptions& options,
                            const EachPiece& each, const Call& call) {
  if (options.previous) {
    return refuse(Kind::pod, "previous logs", "a container's one log holds all of its runs");
  }
  const Json details = KEELSON_TRY(engine.ask({.path = container_path(id, "/json")}, call));
  EngineRequest request{.path = container_path(id, "/logs"),
                        .query = {{"stdout", "1"}, {"stderr", "1"}}};
  if (options.follow) request.query.emplace_back("follow", "1");
  if (options.timestamps) request.query.emplace_back("timestamps", "1");
  if (options.tail_lines) request.query.emplace_back("tail", std::to_string(*options.tail_lines));
  if (options.since) {
    request.query.emplace_back("since", unix_time(Clock::system().wall() - *options.since));
  }
  net::ResponseStream stream = KEELSON_TRY(engine.open(request, call));
  const bool raw = details["Config"]["Tty"].bool_or();
  LogFrames frames;
  for (std::string_view bytes; !(bytes = KEELSON_TRY(stream.read(call.stop))).empty();) {
    KEELSON_TRY(raw ? each(bytes) : frames.feed(bytes, each));
  }
  return frames.finish();
}

Result<std::vector<Event>> read_container_events(Engine& engine,
                                                 const std::vector<Json>& containers,
                                                 const Call& call) {
  // The answer ends at a time on the engine's clock.
  const Json system = KEELSON_TRY(engine.ask({.path = "/info"}, call));
  const Time now = KEELSON_TRY(parse_time(system["SystemTime"].string_or()));
  Json filters = Json::object({{"type", Json::array({"container"})}});
  for (const Json& container : containers) filters["container"].push_back(container["Id"]);
  net::ResponseStream stream = KEELSON_TRY(engine.open(
      {.path = "/events",
       .query = {{"since", "1"}, {"until", unix_time(now)}, {"filters", filters.dump()}}},
      call));
  std::vector<Event> events;
  KEELSON_TRY(read_json_lines(stream, call, [&](const Json& message) {
    if (auto event = event_of(message, text_of(system["Name"]))) events.push_back(*event);
    return Result<>();
  }));
  return events;
}

}  // namespace keelson::scheduler::compose
