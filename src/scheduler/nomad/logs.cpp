#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include <keelson/core/clock.h>
#include <keelson/core/text.h>

#include "agent.h"

namespace keelson::scheduler::nomad {
namespace {

using namespace std::chrono_literals;

constexpr std::array log_streams{"stdout", "stderr"};
constexpr std::size_t max_tail_bytes = std::size_t{64} << 20;

struct TaskLog {
  const Api& api;
  const Pod& pod;
  const std::string& task;

  /// From the start, or that many bytes before the end.
  [[nodiscard]] Request request(const char* stream, std::optional<std::size_t> last,
                                bool follow) const {
    return {"client/fs/logs/" + allocation_of(pod),
            pod.metadata.ns,
            {{"task", task},
             {"type", stream},
             {"plain", "true"},
             {"follow", follow ? "true" : "false"},
             {"origin", last ? "end" : "start"},
             {"offset", std::to_string(last.value_or(0))}}};
  }

  [[nodiscard]] Result<> copy(const Request& request, const EachPiece& each,
                              const Call& call) const {
    net::ResponseStream body = KEELSON_TRY(api.open(request, call));
    while (true) {
      const std::string_view piece = KEELSON_TRY(body.read(call.stop));
      if (piece.empty()) return {};
      KEELSON_TRY(each(piece));
    }
  }

  /// Nomad counts bytes and not lines, so this looks further back until it has enough.
  [[nodiscard]] Result<std::string> tail(const char* stream, std::int64_t lines,
                                         const Call& call) const {
    for (std::size_t window = std::size_t{64} << 10;; window *= 4) {
      std::string text = KEELSON_TRY(KEELSON_TRY(api.open(request(stream, window, false), call))
                                         .read_all(2 * max_tail_bytes, call.stop));
      if (lines == 0) return "";
      std::int64_t found = 0;
      for (std::size_t at = text.size(); at > 1; --at) {
        if (text[at - 2] == '\n' && ++found == lines) return text.substr(at - 1);
      }
      if (text.size() < window || window >= max_tail_bytes) return text;
    }
  }

  [[nodiscard]] Result<Json> state(const Call& call) const {
    return KEELSON_TRY(
        api.send({"allocation/" + allocation_of(pod), pod.metadata.ns}, call))["TaskStates"][task];
  }
};

/// Nomad's stream outlasts the task, so its end has to be looked for.
Result<> follow_log(const TaskLog& log, const Json& at_start, const LogOptions& options,
                    const EachPiece& each, const Call& call) {
  std::array<std::optional<std::size_t>, 2> last;
  for (std::size_t i = 0; options.tail_lines && i < last.size(); ++i) {
    last.at(i) = KEELSON_TRY(log.tail(log_streams.at(i), *options.tail_lines, call)).size();
  }
  std::mutex mutex;
  Result<> outcome;
  std::stop_source done;
  std::atomic<std::size_t> pieces = 0;
  const std::stop_callback on_stop(call.stop, [&] { done.request_stop(); });
  const Call reading{done.get_token(), call.deadline};
  const auto finish = [&](const Result<>& result) {
    if (done.request_stop()) outcome = result;  // Only the first gets here.
  };
  const auto read = [&](std::size_t i) {
    const EachPiece in_turn = [&](std::string_view piece) {
      const std::lock_guard lock(mutex);
      ++pieces;
      Result<> taken = each(piece);
      if (!taken) finish(taken);
      return taken;
    };
    const Result<> result =
        log.copy(log.request(log_streams.at(i), last.at(i), true), in_turn, reading);
    // A client removes a purged job's files as soon as its tasks have ended.
    if (!result && result.error().message.find("no such file") == std::string::npos) finish(result);
  };
  const auto await_end = [&]() -> Result<> {
    for (Json now = at_start;
         now.get("State") == "running" && now.get("Restarts") == at_start["Restarts"];) {
      KEELSON_TRY(reading.pause(1s));
      auto latest = log.state(reading);
      if (failed_with(latest, Code::not_found)) break;
      now = KEELSON_TRY(std::move(latest));
    }
    // What was written last is still on its way. A slow reader holds the lock, and so us too.
    for (std::size_t seen = pieces + 1; seen != pieces;) {
      seen = pieces;
      KEELSON_TRY(reading.pause(1500ms));
      const std::lock_guard lock(mutex);
    }
    return {};
  };
  {
    const std::jthread out(read, 0);
    const std::jthread err(read, 1);
    finish(await_end());
  }
  KEELSON_TRY(call.pause({}));
  return outcome;
}

}  // namespace

Result<> pod_logs(Agent& agent, const Pod& pod, const LogOptions& options, const EachPiece& each,
                  const Call& call) {
  if (options.timestamps) return refuse(Kind::pod, "timestamps in the log", "it keeps none");
  if (options.previous)
    return refuse(Kind::pod, "the previous log", "one log holds all of a task's runs");
  // That costs nothing if the whole log is young enough.
  if (options.since && pod.status.start_time &&
      std::chrono::floor<std::chrono::seconds>(Clock::system().wall() - *pod.status.start_time) >=
          *options.since) {
    return refuse(Kind::pod, "since in the log", "it keeps no times; ask for a tail");
  }
  const TaskLog log{agent.api, pod, options.container};
  const Json state = allocation_of(pod).empty() ? Json() : KEELSON_TRY(log.state(call));
  if (parse_time(state["StartedAt"].string_or()).value_or(Time()) <= Time()) {
    return fail(Code::invalid, "the container " + quote(options.container) + " has not started");
  }
  if (options.follow && state["State"] == "running")
    return follow_log(log, state, options, each, call);
  for (const char* stream : log_streams) {
    if (!options.tail_lines) {
      KEELSON_TRY(log.copy(log.request(stream, {}, false), each, call));
    } else if (const std::string text = KEELSON_TRY(log.tail(stream, *options.tail_lines, call));
               !text.empty()) {
      KEELSON_TRY(each(text));
    }
  }
  return {};
}

}  // namespace keelson::scheduler::nomad
