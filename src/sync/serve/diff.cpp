#include "diff.h"

#include <algorithm>
#include <span>

#include <keelson/core/text.h>

#include "json_path.h"

namespace keelson::sync::serve {
namespace {

using Lines = std::span<const std::string_view>;

std::vector<std::string_view> lines_of(std::string_view text) {
  auto lines = split(text, '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

// Myers' algorithm. The script has a space, `-` or `+` for each line.
std::string edit_script(Lines a, Lines b) {
  const int n = static_cast<int>(a.size());
  const int m = static_cast<int>(b.size());
  // reach[d][i]: how far into `a` d edits get, if i of them are removals.
  std::vector<std::vector<int>> reach;
  const auto adds = [&](int d, int i) {
    return i == 0 || (i != d && reach[d - 1][i - 1] < reach[d - 1][i]);
  };
  const auto start = [&](int d, int i) {
    if (d == 0) return 0;
    return adds(d, i) ? reach[d - 1][i] : reach[d - 1][i - 1] + 1;
  };
  for (int d = 0; d <= max_diff_distance; ++d) {
    reach.emplace_back(d + 1);
    for (int i = 0; i <= d; ++i) {
      int x = start(d, i);
      int y = x - (2 * i - d);
      for (; x < n && y < m && a[x] == b[y]; ++y) ++x;
      reach[d][i] = x;
      if (x < n || y < m) continue;
      std::string script;
      for (int edits = d, removals = i; edits >= 0; --edits) {
        script.append(reach[edits][removals] - start(edits, removals), ' ');
        if (edits == 0) break;
        script += adds(edits, removals) ? '+' : '-';
        if (script.back() == '-') --removals;
      }
      return {script.rbegin(), script.rend()};
    }
  }
  return std::string(a.size(), '-') + std::string(b.size(), '+');
}

std::string keys_above(Lines lines, std::size_t index) {
  std::string path;
  std::size_t indent = lines[index].find_first_not_of(" -");
  while (index-- > 0 && indent > 0) {
    const std::string_view line = lines[index];
    const std::size_t at = line.find_first_not_of(" -");
    if (at >= indent) continue;
    indent = at;
    path.insert(0, std::string(line.substr(at, line.find(':') - at)) + (path.empty() ? "" : "."));
  }
  return path;
}

struct FieldChange {
  std::string path;
  const Json* before;
  const Json* after;
};

std::string item_label(const Json& item, std::size_t index) {
  const std::string_view label = item["name"].string_or(item["type"].string_or());
  return label.empty() ? std::to_string(index) : std::string(label);
}

void find_changes(const Json& before, const Json& after, const std::string& path,
                  std::vector<FieldChange>& changes) {
  if (before == after) return;
  static const Json absent;
  std::map<std::string, std::pair<const Json*, const Json*>> children;
  for (const Json* side : {&before, &after}) {
    const auto note = [&](const std::string& step, const Json& child) {
      auto& pair = children.try_emplace(step, &absent, &absent).first->second;
      (side == &before ? pair.first : pair.second) = &child;
    };
    for (const auto& [key, member] : side->members()) note((path.empty() ? "" : ".") + key, member);
    for (std::size_t i = 0; i < side->items().size(); ++i) {
      note("[" + item_label((*side)[i], i) + "]", (*side)[i]);
    }
  }
  const std::size_t known = changes.size();
  for (const auto& [step, pair] : children) {
    find_changes(*pair.first, *pair.second, path + step, changes);
  }
  if (changes.size() == known) changes.push_back({path, &before, &after});
}

// What a person wants to hear of first is lowest.
int dullness(const FieldChange& change) {
  const std::string& path = change.path;
  if (path.starts_with("spec.") && path.ends_with("].image")) return -1;
  if (path == "metadata.deletionTimestamp" || path == "status.phase") return 1;
  if (path.ends_with("eneration") || path.ends_with("Time") || path.ends_with("Timestamp") ||
      path.ends_with("At") || path.ends_with("ID") || path.starts_with("metadata.annotations")) {
    return 6;
  }
  if (path.starts_with("metadata.")) return 3;
  if (!path.starts_with("status.")) return 0;
  if (path.ends_with("[Ready].status") || path.ends_with("waiting.reason") ||
      (path.ends_with("restartCount") && !change.before->is_null())) {
    return 2;
  }
  return path.starts_with("status.conditions") ? 5 : 4;
}

std::string brief(const Json& value) {
  const std::string text = value.is_null() ? "none" : plain_text(value);
  const std::string_view start = truncate(text, 60);
  return printable(start) + (start.size() < text.size() ? "…" : "");
}

}  // namespace

std::vector<Hunk> diff_lines(std::string_view before, std::string_view after, std::size_t context) {
  const auto a = lines_of(before);
  const auto b = lines_of(after);
  const std::string script = edit_script(a, b);
  std::vector<bool> shown(script.size());
  for (std::size_t i = 0, shown_to = 0; i < script.size(); ++i) {
    if (script[i] == ' ') continue;
    const std::size_t from = std::max(shown_to, i - std::min(i, context));
    shown_to = i + 1 + std::min(context, script.size() - i - 1);
    for (std::size_t j = from; j < shown_to; ++j) shown[j] = true;
  }
  std::vector<Hunk> hunks;
  bool placed = false;
  for (std::size_t i = 0, x = 0, y = 0; i < script.size(); ++i) {
    const char edit = script[i];
    if (shown[i] && (i == 0 || !shown[i - 1])) {
      hunks.emplace_back();
      placed = false;
    }
    if (edit != ' ' && !std::exchange(placed, true)) {
      hunks.back().where = edit == '+' ? keys_above(b, y) : keys_above(a, x);
    }
    if (shown[i]) hunks.back().lines.push_back(edit + std::string(edit == '+' ? b[y] : a[x]));
    if (edit != '+') ++x;
    if (edit != '-') ++y;
  }
  return hunks;
}

Json without_bookkeeping(Json object) {
  for (const char* field : {"generation", "managedFields", "resourceVersion"}) {
    object["metadata"].erase(field);
  }
  return object;
}

std::string summarize_change(const Json& before, const Json& after) {
  std::vector<FieldChange> changes;
  find_changes(before, after, "", changes);
  if (changes.empty()) return "no visible change";
  const FieldChange& first = *std::ranges::min_element(changes, {}, dullness);
  // What stands above the first list says little, and would push the values out of sight.
  const std::size_t list = first.path.find('[');
  const std::size_t start = list == std::string::npos ? 0 : first.path.rfind('.', list) + 1;
  std::string text = printable(first.path.substr(start)) + ": ";
  if (!first.before->is_null()) text += brief(*first.before) + " → ";
  text += brief(*first.after);
  if (changes.size() > 1) text += ", and " + std::to_string(changes.size() - 1) + " more";
  return text;
}

}  // namespace keelson::sync::serve
