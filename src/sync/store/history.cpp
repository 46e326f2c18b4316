#include <algorithm>

#include <fmt/format.h>

#include "catalog.h"
#include "database.h"
#include "object_json.h"
#include "search.h"
#include "selection.h"

namespace keelson::sync::sql {
namespace {

// Up to this many changes are quicker read in order than found through their objects.
constexpr Position short_stretch = 2000;

class ChangeSearch {
 public:
  ChangeSearch(Connection& connection, Texts& texts, const HistoryQuery& query, Selection selection,
               const std::stop_token& stop)
      : connection_(connection),
        texts_(texts),
        query_(query),
        selection_(std::move(selection)),
        stop_(stop) {}

  Result<HistoryPage> run() {
    const Head head = KEELSON_TRY(read_head(connection_));
    after_ = query_.after.value_or(head.trimmed);
    if (after_ < head.trimmed) {
      return fail(Code::expired,
                  fmt::format("changes up to position {} are no longer kept", head.trimmed));
    }
    last_ = std::min(head.position, std::max<Position>(query_.before.value_or(INT64_MAX), 1) - 1);
    page_.reached = query_.newest_first ? std::min(after_, last_) + 1 : std::max(after_, last_);
    KEELSON_TRY(skip_to_since());
    if (after_ < last_) KEELSON_TRY(read());
    KEELSON_TRY(settle());
    if (page_.more) page_.reached = page_.revisions.back().position;
    return std::move(page_);
  }

 private:
  Result<> skip_to_since() {
    if (!query_.since || last_ - after_ <= short_stretch) return {};
    // The sum keeps the database from walking all positions in search of the least.
    const std::optional<Position> first = KEELSON_TRY(
        connection_.number("SELECT min(position + 0) FROM stored_changes WHERE time >= $1",
                           {to_micros(*query_.since)}));
    after_ = first ? std::max(after_, *first - 1) : last_;
    return {};
  }

  Result<> read() {
    const Filter& filter = query_.filter;
    std::optional<std::string> shortlist;
    bool by_object = false;
    if (last_ - after_ > short_stretch) {
      shortlist = KEELSON_TRY(selection_.shortlist(true));
      by_object = shortlist || !filter.names.empty() || !filter.uids.empty();
    }
    // Sums again hide the indexes that would be the wrong way in.
    const char* position = by_object ? "c.position + 0" : "c.position";
    Conditions conditions;
    conditions.add(
        fmt::format("c.object_id = o.id AND {0} > {1} AND {0} <= {2}", position, after_, last_));
    conditions.add(fmt::format("o.kind_id {} IN ({})", by_object && !shortlist ? "" : "+ 0",
                               selection_.kind_ids()));
    if (shortlist) conditions.add(*shortlist);
    selection_.restrict(conditions);
    if (query_.since) conditions.add(fmt::format("c.time + 0 >= {}", to_micros(*query_.since)));
    if (query_.until) conditions.add(fmt::format("c.time + 0 <= {}", to_micros(*query_.until)));

    const bool tags = selection_.asks_for_tags();
    const std::string text = fmt::format(
        "SELECT c.position, c.type, c.listed, c.time, o.id, o.kind_id, o.namespace, o.name, o.uid, "
        "o.created{} FROM {} {} WHERE {} ORDER BY {} {}",
        tags ? ", g.id, g.labels, g.owners, h.id, h.labels, h.owners" : "",
        by_object ? "stored_objects o CROSS JOIN stored_changes c"
                  : "stored_changes c CROSS JOIN stored_objects o",
        tags ? "LEFT JOIN stored_tags g ON g.id = c.tags_id "
               "LEFT JOIN stored_tags h ON h.id = c.old_tags_id"
             : "",
        conditions.text(), position, query_.newest_first ? "DESC" : "");
    return connection_.stream(text, conditions.values(), [&](const Row& row) -> Result<bool> {
      KEELSON_TRY(check_going(stop_));
      KEELSON_TRY(consider(row, tags));
      return !page_.more;
    });
  }

  Result<> consider(const Row& row, bool tags) {
    const auto passes = [&](int first) {
      return !tags ||
             selection_.tags_pass(row.number(first), row.text(first + 1), row.text(first + 2));
    };
    Revision revision{.position = row.number(0),
                      .type = static_cast<Revision::Type>(row.number(1)),
                      .listed = row.number(2) != 0};
    revision.matches = revision.type != Revision::Type::deleted && passes(10);
    revision.matched =
        revision.type != Revision::Type::added && passes(tags && row.optional(13) ? 13 : 10);
    if (!revision.matches && !revision.matched) return {};

    const SelectedKind& kind = *selection_.kind(row.number(5));
    revision.record = {kind.cluster,
                       kind.name,
                       {row.string(6), row.string(7)},
                       row.string(8),
                       from_micros(row.optional(9)),
                       from_micros(row.number(3))};
    const bool fields = !query_.filter.fields.empty();
    if (fields || query_.with_json) states_.add({revision.position});
    if (fields || query_.with_previous) {
      earlier_states_.add({row.number(4), row.number(3), revision.position});
    }
    waiting_.push_back(std::move(revision));
    const bool enough = !fields && page_.revisions.size() + waiting_.size() > query_.limit;
    return enough || waiting_.size() >= texts_per_fetch ? settle() : Result<>();
  }

  Result<> settle() {
    std::vector<std::string> states =
        KEELSON_TRY(fetch_texts(connection_, texts_, "t.position = $1", states_));
    std::vector<std::string> earlier =
        KEELSON_TRY(fetch_texts(connection_, texts_,
                                "t.object_id = $1 AND (t.time, t.position) < ($2, $3) "
                                "ORDER BY t.time DESC, t.position DESC LIMIT 1",
                                earlier_states_));
    for (std::size_t i = 0; i < waiting_.size() && !page_.more; ++i) {
      Revision& revision = waiting_[i];
      if (const std::span fields = query_.filter.fields; !fields.empty()) {
        revision.matches = revision.matches && fields_match(states[i], fields);
        revision.matched = revision.matched && fields_match(earlier[i], fields);
        if (!revision.matches && !revision.matched) continue;
      }
      page_.more = page_.revisions.size() >= query_.limit || bytes_ >= page_bytes;
      if (page_.more) break;
      if (query_.with_json) revision.record.json = std::move(states[i]);
      if (query_.with_previous) revision.previous = std::move(earlier[i]);
      bytes_ += revision.record.json.size() + revision.previous.size() + sizeof revision;
      page_.revisions.push_back(std::move(revision));
    }
    waiting_.clear();
    states_ = {};
    earlier_states_ = {};
    return {};
  }

  Connection& connection_;
  Texts& texts_;
  const HistoryQuery& query_;
  Selection selection_;
  const std::stop_token& stop_;
  Position after_ = 0;
  Position last_ = 0;

  std::vector<Revision> waiting_;  // For their texts.
  Rows states_;
  Rows earlier_states_;
  HistoryPage page_;
  std::size_t bytes_ = 0;
};

}  // namespace

Result<HistoryPage> find_changes(Connection& connection, Texts& texts, const HistoryQuery& query,
                                 const std::stop_token& stop) {
  if (query.limit == 0) return fail(Code::invalid, "the limit must be above 0");
  Selection selection = KEELSON_TRY(Selection::of(connection, query.filter));
  return ChangeSearch(connection, texts, query, std::move(selection), stop).run();
}

}  // namespace keelson::sync::sql
