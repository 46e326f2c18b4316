#include <algorithm>
#include <atomic>
#include <map>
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

/// What `since` leaves out of a stream.
struct Cut {
  std::int64_t bytes = 0;
  bool all = false;  ///< Of what has been written so far.
};

struct TaskLog {
  const Api& api;
  const Pod& pod;
  const std::string& task;
  std::map<std::string_view, Cut> cuts;

  [[nodiscard]] Cut cut(const char* stream) const {
    const auto found = cuts.find(stream);
    return found != cuts.end() ? found->second : Cut{};
  }

  /// From the cut, or that many bytes before the end.
  [[nodiscard]] Request request(const char* stream, std::optional<std::size_t> last,
                                bool follow) const {
    return {"client/fs/logs/" + allocation_of(pod),
            pod.metadata.ns,
            {{"task", task},
             {"type", stream},
             {"plain", "true"},
             {"follow", follow ? "true" : "false"},
             {"origin", last ? "end" : "start"},
             {"offset", last ? std::to_string(*last) : std::to_string(cut(stream).bytes)}}};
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
    if (cut(stream).all) return "";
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

/// Lines have no times, but the files of a stream, `TASK.STREAM.N`, tell when each last grew.
Cut cut_before(const Json& files, const std::string& prefix, Time start) {
  std::map<std::int64_t, const Json*> in_order;
  for (const Json& file : files.items()) {
    const std::string_view name = file["Name"].string_or();
    if (!name.starts_with(prefix)) continue;
    if (const auto number = parse_int(name.substr(prefix.size()))) in_order[*number] = &file;
  }
  Cut cut;
  for (const auto& [number, file] : in_order) {
    const std::int64_t size = (*file)["Size"].int_or();
    if (size > 0 && parse_time((*file)["ModTime"].string_or()).value_or(start) >= start) return cut;
    cut.bytes += size;
  }
  cut.all = !in_order.empty();
  return cut;
}

/// Leaves out what is known to be older than `since`, and warns if more may be.
Result<> cut_to_age(Agent& agent, TaskLog& log, std::chrono::seconds since, const Call& call) {
  const Time now = Clock::system().wall();
  const Time started = log.pod.status.start_time.value_or(now);
  if (std::chrono::floor<std::chrono::seconds>(now - started) < since) return {};
  const auto files = agent.api.send(
      {"client/fs/ls/" + allocation_of(log.pod), log.pod.metadata.ns, {{"path", "alloc/logs"}}},
      call);
  if (!files && files.error().code != Code::forbidden) return fail(files.error());
  bool exact = true;
  for (const char* stream : log_streams) {
    const Cut cut = files ? cut_before(*files, log.task + "." + stream + ".", now - since) : Cut{};
    log.cuts[stream] = cut;
    exact = exact && cut.all;
  }
  if (!exact) {
    write_log(agent.logger, log::Level::warn,
              "Nomad keeps no time for each line, so the log may begin earlier than was asked",
              {{"pod", log.pod.metadata.key().text()}});
  }
  return {};
}

/// Nomad's stream outlasts the task, so its end has to be looked for.
Result<> follow_log(const TaskLog& log, const Json& at_start, const LogOptions& options,
                    const EachPiece& each, const Call& call) {
  std::array<std::optional<std::size_t>, 2> last;
  for (std::size_t i = 0; options.tail_lines && i < last.size(); ++i) {
    if (log.cut(log_streams.at(i)).all) continue;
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
  TaskLog log{agent.api, pod, options.container};
  const Json state = allocation_of(pod).empty() ? Json() : KEELSON_TRY(log.state(call));
  if (parse_time(state["StartedAt"].string_or()).value_or(Time()) <= Time()) {
    return fail(Code::invalid, "the container " + quote(options.container) + " has not started");
  }
  if (options.since) KEELSON_TRY(cut_to_age(agent, log, *options.since, call));
  if (options.follow && state["State"] == "running")
    return follow_log(log, state, options, each, call);
  for (const char* stream : log_streams) {
    if (log.cut(stream).all) continue;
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
