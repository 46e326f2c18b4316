#include "progress_picture.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include <keelson/core/text.h>

namespace keelson::cli {
namespace {

using rollout::Progress;

struct Ink {
  std::string_view unicode;
  std::string_view ascii;
  Style style;
};

// Each has a glyph of its own, for terminals and eyes that don't tell the colours apart.
constexpr Ink newest_ink{"█", "#", Style::green};
constexpr Ink unready_ink{"░", ".", Style::yellow};
constexpr Ink older_ink{"▒", "=", Style::blue};
constexpr Ink oldest_ink{"▓", "%", Style::magenta};
constexpr Ink missing_ink{"·", " ", Style::dim};

std::string stroke(const Terminal& terminal, Ink ink, long length) {
  std::string text;
  for (; length > 0; --length) text += terminal.unicode ? ink.unicode : ink.ascii;
  return text.empty() ? text : terminal.paint(ink.style, text);
}

// Cut to `width` columns.
std::string fit(std::string_view text, std::size_t width) {
  std::string shown = printable(text);
  if (display_width(shown) <= width) return shown;
  return width < 4 ? "" : std::string(truncate(shown, width - 3)) + "...";
}

int updated_in(const Progress::Shard& shard) {
  return shard.versions.empty() ? 0 : shard.versions.front().ready;
}

bool waits_for_another(const Progress::Shard& shard) {
  return shard.waiting.starts_with("waits for shard");
}

// Every bar stands for its shard's N, so that shards in step line up.
std::string shard_bar(const Progress::Shard& shard, const Terminal& terminal, int width) {
  int live = 0;
  int ready = 0;
  for (const Progress::Version& version : shard.versions) {
    live += version.replicas;
    ready += version.ready;
  }
  const int whole = std::max({shard.size, live, 1});
  std::string bar;
  int replicas = 0;
  long drawn = 0;
  const auto add = [&](Ink ink, int count) {
    replicas += std::max(count, 0);
    const long end = std::min<long>(width, std::lround(1.0 * replicas * width / whole));
    bar += stroke(terminal, ink, end - drawn);
    drawn = end;
  };
  add(newest_ink, updated_in(shard));
  add(unready_ink, live - ready);
  for (std::size_t index = 1; index < shard.versions.size(); ++index) {
    add(index % 2 == 1 ? older_ink : oldest_ink, shard.versions[index].ready);
  }
  add(missing_ink, whole - live);
  return bar;
}

std::string capacity_bar(double capacity, double floor, const Terminal& terminal, int width) {
  const auto cells = [&](double percent) {
    return std::lround(std::clamp(percent, 0.0, 100.0) * width / 100);
  };
  const Ink level{"━", "=", capacity >= floor ? Style::cyan : Style::red};
  const Ink mark{"┃", "|", Style::bold};
  std::string bar;
  for (long cell = 1; cell <= width; ++cell) {
    const Ink ink = cell <= cells(capacity) ? level : missing_ink;
    bar += stroke(terminal, cell == cells(floor) ? mark : ink, 1);
  }
  return bar;
}

// If they don't all fit, the shards that others are waiting for come first.
std::vector<const Progress::Shard*> shards_to_show(const Progress& progress, std::size_t room) {
  std::vector<const Progress::Shard*> shards;
  shards.reserve(progress.shards.size());
  for (const Progress::Shard& shard : progress.shards) shards.push_back(&shard);
  if (shards.size() <= room) return shards;
  std::ranges::stable_sort(shards, {}, [](const Progress::Shard* shard) {
    return std::pair(shard->waiting.empty(), waits_for_another(*shard));
  });
  shards.resize(room - 1);
  return shards;
}

}  // namespace

std::vector<std::string> draw_progress(const Progress& progress, std::string_view title,
                                       const Terminal& terminal, Terminal::Size size) {
  // A line that wraps or a picture that scrolls could not be drawn over.
  const auto columns = static_cast<std::size_t>(std::max(size.columns - 1, 40));
  const auto shards =
      shards_to_show(progress, static_cast<std::size_t>(std::max(size.rows - 8, 2)));
  std::size_t name_width = std::string_view("capacity").size();
  std::size_t digits = 2;
  for (const Progress::Shard* shard : shards) {
    name_width = std::max(name_width, std::min(shard->name.size(), columns / 4));
    digits = std::max(digits, std::to_string(shard->size).size());
  }
  const int width = columns >= 99 ? 40 : static_cast<int>(columns * 38 / 100);
  const std::size_t used = name_width + static_cast<std::size_t>(width) + 2 * digits + 7;
  const std::size_t rest = columns > used ? columns - used : 0;

  const std::string heading = fit(title, columns / 2);
  const std::string state = fmt::format("{}: {}", progress.reason, progress.message);
  std::vector<std::string> lines{terminal.paint(Style::bold, heading) + "  " +
                                     fit(state, columns - display_width(heading) - 2),
                                 ""};
  if (shards.empty()) return lines;
  for (const Progress::Shard* shard : shards) {
    lines.push_back(fmt::format(
        "{:<{}}  {}  {:>{}}/{:<{}}  {}", fit(shard->name, name_width), name_width,
        shard_bar(*shard, terminal, width), updated_in(*shard), digits, shard->size, digits,
        terminal.paint(waits_for_another(*shard) ? Style::dim : Style::yellow,
                       fit(shard->waiting, rest))));
  }
  if (shards.size() < progress.shards.size()) {
    lines.push_back(fmt::format("and {} more shards", progress.shards.size() - shards.size()));
  }
  if (const auto capacity = progress.capacity_percent) {
    lines.emplace_back();
    lines.push_back(
        fmt::format("{:<{}}  {}  {}", "capacity", name_width,
                    capacity_bar(*capacity, progress.floor_percent, terminal, width),
                    fit(fmt::format("{}%, floor {}%", *capacity, progress.floor_percent),
                        rest + 2 * digits + 3)));
  }
  lines.emplace_back();
  lines.push_back(fmt::format("{} newest  {} not ready  {} older", stroke(terminal, newest_ink, 1),
                              stroke(terminal, unready_ink, 1), stroke(terminal, older_ink, 1)));
  return lines;
}

std::string summarise_progress(const Progress& progress) {
  if (progress.shards.empty()) return printable(progress.reason + ": " + progress.message);
  int size = 0;
  int updated = 0;
  std::map<std::string_view, int> held;
  const Progress::Shard* slowest = nullptr;
  for (const Progress::Shard& shard : progress.shards) {
    size += shard.size;
    updated += updated_in(shard);
    if (waits_for_another(shard)) {
      ++held[shard.waiting];
    } else if (!shard.waiting.empty() &&
               (slowest == nullptr || 1.0 * updated_in(shard) * slowest->size <
                                          1.0 * updated_in(*slowest) * shard.size)) {
      slowest = &shard;
    }
  }
  std::string line =
      fmt::format("{}: {}/{} ready on the newest version", progress.reason, updated, size);
  if (const auto capacity = progress.capacity_percent) {
    line += fmt::format(", capacity {}% (floor {}%)", *capacity, progress.floor_percent);
  }
  if (slowest != nullptr) line += fmt::format("; {}: {}", slowest->name, slowest->waiting);
  for (const auto& [why, shards] : held) {
    line += fmt::format("; {} {}{}", shards, shards == 1 ? "waits" : "wait", why.substr(5));
  }
  return printable(line);
}

}  // namespace keelson::cli
