#include "freshness.h"

#include <algorithm>

#include <keelson/core/age.h>

namespace keelson::sync::serve {
namespace {

std::optional<Time> current_until(const KindStatus& status) {
  if (!status.listed) return std::nullopt;
  return std::max(*status.listed, status.progress.current.value_or(Time()));
}

Freshness judge_cluster(const ClusterStatus& cluster, const Words& kinds, Time now) {
  const KindStatus* worst = nullptr;
  std::string trouble = cluster.message;
  for (const KindStatus& status : cluster.kinds) {
    const std::string name = status.kind.resource.name();
    if (!has_word(kinds, name) || status.progress.state == "removed") continue;
    if (worst == nullptr || current_until(status) < current_until(*worst)) worst = &status;
    if (trouble.empty() && !status.progress.message.empty()) {
      trouble = name + ": " + status.progress.message;
    }
  }
  Freshness freshness{.cluster = cluster.id, .mirrored = worst != nullptr};
  if (worst == nullptr) {
    freshness.stale = !trouble.empty();
    freshness.text = "not mirrored";
  } else if (freshness.current = current_until(*worst); !freshness.current) {
    freshness.stale = true;
    freshness.text =
        "incomplete, since " + worst->kind.resource.name() + " were never listed whole";
  } else {
    freshness.stale = now - *freshness.current > stale_after || !trouble.empty();
    freshness.text = "as of " + format_age(now - *freshness.current) + " ago";
  }
  if (freshness.stale && now - cluster.reported > stale_after) trouble = "no sync is running";
  if (!trouble.empty()) freshness.text += " (" + trouble + ")";
  return freshness;
}

// History doesn't say when a cluster or a kind joined the mirror. But if nothing is recorded for a
// time at which some of today's objects were there already, it joined later.
Result<bool> joined_after(const View& view, const std::string& cluster, const std::string& kind,
                          Time at) {
  Query query{
      .filter = {.kinds = {kind}, .clusters = {cluster}}, .at = at, .limit = 1, .with_json = false};
  const Result<Page> then = view.find(query);
  if (failed_with(then, Code::forbidden)) return false;
  if (!KEELSON_TRY(then).records.empty()) return false;
  query.at.reset();
  query.filter.created_before = at - stale_after;
  return !KEELSON_TRY(view.find(query)).records.empty();
}

}  // namespace

std::vector<Freshness> freshness_of(const Catalog& catalog, const Words& kinds, Time now) {
  std::vector<Freshness> all;
  all.reserve(catalog.clusters.size());
  for (const ClusterStatus& one : catalog.clusters) all.push_back(judge_cluster(one, kinds, now));
  return all;
}

Result<Words> doubts_at(const View& view, const Words& kinds, Time at) {
  Words doubts;
  for (const Gap& gap : KEELSON_TRY(view.gaps(kinds))) {
    if (gap.from < at && at < gap.until.value_or(Time::max())) doubts.push_back(describe_gap(gap));
  }
  for (const Freshness& one : freshness_of(view.catalog(), kinds, at)) {
    if (one.current && *one.current + stale_after < at) {
      doubts.push_back(one.cluster + " was mirrored only until " + format_time(*one.current));
    }
  }
  if (!view.catalog().history_from) {
    const HistoryPage first =
        KEELSON_TRY(view.history({.filter = {.kinds = kinds}, .limit = 1, .with_json = false}));
    if (!first.revisions.empty() && at < first.revisions[0].record.changed) {
      doubts.push_back("the history of " + joined(kinds, ", ") + " begins only at " +
                       format_micro_time(first.revisions[0].record.changed));
      return doubts;
    }
  }
  for (const ClusterStatus& cluster : view.catalog().clusters) {
    for (const KindStatus& status : cluster.kinds) {
      const std::string kind = status.kind.resource.name();
      if (has_word(kinds, kind) && KEELSON_TRY(joined_after(view, cluster.id, kind, at))) {
        doubts.push_back(kind + " of " + cluster.id + " were not yet mirrored at that time");
      }
    }
  }
  return doubts;
}

std::string describe_gap(const Gap& gap) {
  return gap.kind + " of " + gap.cluster + " may have changed unseen from " +
         format_time(gap.from) + (gap.until ? " to " + format_time(*gap.until) : " on") + ": " +
         gap.reason;
}

}  // namespace keelson::sync::serve
