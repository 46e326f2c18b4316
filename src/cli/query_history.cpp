#include "query_history.h"

#include <algorithm>
#include <deque>

#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "../sync/serve/diff.h"
#include "../sync/serve/freshness.h"
#include "../sync/serve/images.h"
#include "kube/printer.h"

namespace keelson::cli {
namespace {

namespace serve = sync::serve;

struct HistoryWriter {
  const Terminal& out;
  const serve::View& view;
  const std::string& format;

  bool as_documents() const { return format == "json" || format == "yaml"; }

  Result<> write_document(const Json& entry) const {
    const std::string text = format == "json" ? entry.pretty() + "\n" : "---\n" + to_yaml(entry);
    return write_checked(out, is_screen(out) ? printable_lines(text) : text);
  }

  std::string heading(Time time, const std::string& type, Style style) const {
    return out.paint(Style::bold, format_micro_time(time)) + "  " + out.paint(style, type) +
           std::string(10 - type.size(), ' ');
  }

  Result<> write_gap(const sync::Gap& gap) const {
    if (!as_documents()) {
      return write_checked(out, heading(gap.from, "GAP", Style::magenta) +
                                    printable(serve::describe_gap(gap)) + "\n");
    }
    return write_document(
        Json::object({{"type", "GAP"},
                      {"cluster", gap.cluster},
                      {"resource", gap.kind},
                      {"time", format_micro_time(gap.from)},
                      {"until", gap.until ? Json(format_micro_time(*gap.until)) : Json()},
                      {"reason", gap.reason}}));
  }

  std::string diff_text(const std::string& before, const std::string& after) const {
    std::string text;
    for (const serve::Hunk& hunk : serve::diff_lines(before, after)) {
      text += out.paint(Style::cyan, printable(trim("@@ " + hunk.where))) + "\n";
      for (const std::string& line : hunk.lines) {
        const Style style = line[0] == '+'   ? Style::green
                            : line[0] == '-' ? Style::red
                                             : Style::dim;
        text += out.paint(style, printable(line)) + "\n";
      }
    }
    return text + (text.empty() ? "" : "\n");
  }

  Result<> write_change(const sync::Revision& revision, const Json& object) const {
    const sync::Record& record = revision.record;
    const bool added = revision.type == sync::Revision::Type::added;
    const bool deleted = revision.type == sync::Revision::Type::deleted;
    const char* type = added ? "ADDED" : deleted ? "DELETED" : "MODIFIED";
    if (as_documents()) {
      return write_document(Json::object({{"type", type},
                                          {"cluster", record.cluster},
                                          {"resource", record.kind},
                                          {"time", format_micro_time(record.changed)},
                                          {"listed", revision.listed},
                                          {"object", object}}));
    }
    const Style style = added ? Style::green : deleted ? Style::red : Style::yellow;
    std::string text = heading(record.changed, type, style) +
                       printable(record.cluster + " " + record.kind + " " + record.key.text());
    if (revision.listed) text += out.paint(Style::dim, "  (found by a list, so perhaps earlier)");
    const std::string yaml = to_yaml(serve::without_bookkeeping(object));
    std::string diff;
    if (!added && !deleted) {
      const Json previous = serve::without_bookkeeping(view.object_of(record, revision.previous));
      diff = diff_text(to_yaml(previous), yaml);
      if (diff.empty()) text += out.paint(Style::dim, "  (no visible change)");
    } else if (format == "wide") {
      diff = added ? diff_text("", yaml) : diff_text(yaml, "");
    }
    return write_checked(out, text + "\n" + diff);
  }
};

// Those that overlap the time asked for, in the clusters that the objects sought were ever in.
Result<std::deque<sync::Gap>> gaps_to_show(const serve::View& view,
                                           const sync::HistoryQuery& query) {
  std::deque<sync::Gap> shown;
  std::map<std::pair<std::string, std::string>, bool> concerned;
  for (const sync::Gap& gap : KEELSON_TRY(view.gaps(query.filter.kinds))) {
    if (gap.until.value_or(Time::max()) < query.since.value_or(Time::min())) continue;
    if (gap.from > query.until.value_or(Time::max())) continue;
    const auto [known, is_new] = concerned.try_emplace({gap.cluster, gap.kind}, true);
    if (is_new && !query.filter.names.empty()) {
      const sync::Filter there{.kinds = {gap.kind},
                               .clusters = {gap.cluster},
                               .namespaces = query.filter.namespaces,
                               .names = query.filter.names};
      known->second = !KEELSON_TRY(view.history({.filter = there, .limit = 1})).revisions.empty() ||
                      !KEELSON_TRY(view.find({.filter = there, .limit = 1})).records.empty();
    }
    if (known->second) shown.push_back(gap);
  }
  return shown;
}

}  // namespace

Result<std::size_t> print_object_history(const Terminal& out, const serve::View& view,
                                         sync::HistoryQuery query, const std::string& image,
                                         const std::string& format) {
  const HistoryWriter writer{out, view, format};
  std::deque<sync::Gap> gaps = KEELSON_TRY(gaps_to_show(view, query));
  query.with_previous = true;
  query.before = view.catalog().position + 1;
  std::size_t count = 0;
  for (bool more = true; more;) {
    const sync::HistoryPage page = KEELSON_TRY(view.history(query));
    for (const sync::Revision& revision : page.revisions) {
      const Json object = view.object_of(revision.record);
      if (!image.empty() && !serve::runs_image(object, image) &&
          !serve::runs_image(view.object_of(revision.record, revision.previous), image)) {
        continue;
      }
      for (; !gaps.empty() && gaps.front().from < revision.record.changed; gaps.pop_front()) {
        KEELSON_TRY(writer.write_gap(gaps.front()));
      }
      KEELSON_TRY(writer.write_change(revision, object));
      ++count;
    }
    more = page.more;
    query.after = page.reached;
  }
  for (const sync::Gap& gap : gaps) KEELSON_TRY(writer.write_gap(gap));
  return count;
}

}  // namespace keelson::cli
