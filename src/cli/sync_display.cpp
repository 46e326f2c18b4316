#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <keelson/core/text.h>

#include "sync.h"
#include "table.h"

namespace keelson::cli {
namespace {

using Clusters = std::vector<sync::ClusterState>;

bool is_copied(const sync::KindState& kind) {
  return kind.progress.state == "copied" || kind.progress.state == "removed";
}

std::string copy_totals(const Clusters& clusters, Duration elapsed) {
  std::int64_t objects = 0;
  std::int64_t written = 0;
  std::size_t copied = 0;
  std::size_t kinds = 0;
  for (const sync::ClusterState& cluster : clusters) {
    kinds += cluster.kinds.size();
    for (const sync::KindState& kind : cluster.kinds) {
      objects += kind.listed;
      written += kind.written;
      copied += is_copied(kind) ? 1 : 0;
    }
  }
  return fmt::format("{} of {} kinds copied in {}: {} objects, {} changes written", copied, kinds,
                     format_duration(elapsed), objects, written);
}

// What is unfinished comes first, since the terminal may not have room for all.
std::vector<std::string> copy_picture(const Clusters& clusters, const Terminal& err) {
  std::vector<std::vector<std::string>> rows{{"CLUSTER", "KIND", "STATE", "OBJECTS", "WRITTEN"}};
  for (const sync::ClusterState& cluster : clusters) {
    if (cluster.kinds.empty()) rows.push_back({cluster.id, "", cluster.state, "", ""});
    for (const sync::KindState& kind : cluster.kinds) {
      if (is_copied(kind) && kind.listed == 0 && kind.written == 0) continue;
      rows.push_back({cluster.id, kind.progress.kind, kind.progress.state,
                      std::to_string(kind.listed), std::to_string(kind.written)});
    }
  }
  const Terminal::Size size = err.size();
  std::stable_partition(rows.begin() + 1, rows.end(),
                        [](const auto& row) { return row[2] != "copied"; });
  rows.resize(std::min<std::size_t>(rows.size(), std::max(size.rows - 2, 1)));

  std::vector<std::string> lines;
  const std::string table = format_table(rows);
  for (const std::string_view line : split(table, '\n')) {
    if (lines.size() == rows.size()) break;
    const std::string& state = rows[lines.size()][2];
    const Style style = lines.empty()       ? Style::bold
                        : state == "failed" ? Style::red
                        : state == "copied" ? Style::plain
                                            : Style::cyan;
    lines.push_back(err.paint(style, truncate(line, std::max(size.columns - 1, 1))));
  }
  return lines;
}

}  // namespace

void show_copy(const Terminal& err, const sync::Mirror& mirror, const std::stop_token& done) {
  Clock& clock = Clock::system();
  const Instant began = clock.now();
  Instant next_line = began + std::chrono::seconds(5);
  std::size_t height = 0;
  std::set<std::pair<std::string, std::string>> told;
  for (bool more = true; more;) {
    more = clock.sleep_for(std::chrono::milliseconds(100), done);
    const Clusters clusters = mirror.state();
    const std::string totals = copy_totals(clusters, clock.now() - began);
    if (err.interactive) {
      std::string frame = height == 0 ? "" : fmt::format("\r\x1b[{}A", height);
      std::vector<std::string> lines = copy_picture(clusters, err);
      lines.emplace_back(truncate(totals, std::max(err.size().columns - 1, 1)));
      for (const std::string& line : lines) frame += line + "\x1b[K\n";
      err.write(frame + "\x1b[J");
      height = lines.size();
      continue;
    }
    for (const sync::ClusterState& cluster : clusters) {
      for (const sync::KindState& kind : cluster.kinds) {
        if (!is_copied(kind) || !told.emplace(cluster.id, kind.progress.kind).second) continue;
        err.write(fmt::format("{} {}: {} objects, {} written\n", cluster.id,
                              printable(kind.progress.kind), kind.listed, kind.written));
      }
    }
    if (more && clock.now() < next_line) continue;
    err.write(totals + "\n");
    next_line = clock.now() + std::chrono::seconds(5);
  }
}

}  // namespace keelson::cli
