#include "progress_display.h"

#include <fmt/format.h>

#include <keelson/cache/cache.h>
#include <keelson/core/clock.h>

#include "progress_picture.h"

namespace keelson::cli {
namespace {

using rollout::Progress;

constexpr std::chrono::milliseconds frame_interval{100};
constexpr std::chrono::seconds line_interval{1};
constexpr std::chrono::seconds controller_patience{3};

class Display {
 public:
  Display(const Terminal& out, std::string title) : out_(out), title_(std::move(title)) {}

  void show(const Progress& progress, Instant now, bool last) {
    if (out_.interactive) {
      redraw(draw_progress(progress, title_, out_, out_.size()));
      return;
    }
    std::vector<std::string> line{summarise_progress(progress)};
    if (line == shown_ || (now < next_line_ && !last)) return;
    out_.write(line.front() + "\n");
    shown_ = std::move(line);
    next_line_ = now + line_interval;
  }

  void erase() {
    if (out_.interactive) redraw({});
  }

 private:
  // One write that overwrites in place, since clearing first would flicker.
  void redraw(std::vector<std::string> lines) {
    if (lines == shown_) return;
    std::string frame = shown_.empty() ? "" : fmt::format("\r\x1b[{}A", shown_.size());
    for (const std::string& line : lines) frame += line + "\x1b[K\n";
    out_.write(frame + "\x1b[J");
    shown_ = std::move(lines);
  }

  const Terminal& out_;
  std::string title_;
  std::vector<std::string> shown_;
  Instant next_line_;
};

Failure unfinished(Code code, const rollout::Target& target, std::string_view how,
                   const Progress& progress) {
  return fail(code,
              fmt::format("{} {}: {}: {}", target.text(), how, progress.reason, progress.message));
}

}  // namespace

Result<> follow_rollout(const Context& context, const Client& client, const rollout::Target& target,
                        FollowOptions options) {
  Clock& clock = Clock::system();
  const Instant began = clock.now();
  const Instant deadline =
      options.timeout > Duration::zero() ? clock.after(options.timeout) : Instant::max();
  const auto patience = std::chrono::ceil<std::chrono::milliseconds>(
      std::min<Duration>(deadline - began, client.config().timeout));
  // A cache may start from a state older than the edit that the caller has just made.
  Object object = KEELSON_TRY(
      client.with_timeout(patience).get(target.resource(), target.key, {}, context.stop));
  const std::int64_t generation = object.metadata().generation();
  const std::string uid(object.uid());
  const Cache<> cache(client, target.resource(),
                      {.ns = target.key.ns, .field_selector = "metadata.name=" + target.key.name});

  Display display(context.out, target.text());
  while (true) {
    const Instant now = clock.now();
    Progress progress = KEELSON_TRY(Progress::of(object));
    if (!progress.observed) {
      progress.reason = "Waiting";
      progress.message = "the controller has not seen this spec; is `keelson run` running?";
    }
    const bool last =
        progress.outcome != Progress::Outcome::pending || now >= deadline || options.once;
    if (progress.observed) {
      display.show(progress, now, last);
    } else if (last || now > began + controller_patience) {
      display.show({.reason = progress.reason, .message = progress.message}, now, last);
    }

    if (progress.outcome == Progress::Outcome::reached) {
      if (options.erase) display.erase();
      return {};
    }
    if (progress.outcome == Progress::Outcome::failed) {
      return unfinished(Code::invalid, target, "has stopped", progress);
    }
    if (options.once) return {};
    if (now >= deadline) {
      return unfinished(Code::timeout, target,
                        "is not done after " + format_duration(options.timeout), progress);
    }
    if (!clock.sleep_for(frame_interval, context.stop)) return fail(Code::cancelled, "interrupted");

    if (const auto error = cache.last_error(); error && error->code == Code::forbidden) {
      return fail(*error);
    }
    if (!cache.synced()) continue;
    const Object latest = cache.get(target.key);
    if (latest.uid() == uid) {
      if (latest.metadata().generation() >= generation) object = latest;
    } else {
      const auto live = client.get(target.resource(), target.key, {}, context.stop);
      if (live ? live->uid() != uid : live.error().code == Code::not_found) {
        return fail(Code::not_found, target.text() + " was deleted");
      }
    }
  }
}

}  // namespace keelson::cli
