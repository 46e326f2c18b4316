#include <algorithm>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <keelson/core/text.h>

#include "catalog.h"
#include "database.h"
#include "object_json.h"
#include "schema.h"
#include "search.h"
#include "selection.h"

namespace keelson::sync::sql {
namespace {

using By = Order::By;

// Where a page ended.
struct Bookmark {
  Position position = 0;
  Record last;
};

// Objects without a creation time sort first.
std::int64_t created_rank(const Record& record) { return to_micros(record.created).value_or(0); }

std::string bookmark_text(Position position, const Record& last) {
  std::string text = base64_encode(Json::array({1, position, last.cluster, last.kind, last.key.ns,
                                                last.key.name, created_rank(last)})
                                       .dump());
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

Result<Bookmark> parse_bookmark(std::string text) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  const Json parts = Json::parse(base64_decode(text).value_or("")).value_or(Json());
  if (parts.size() != 7 || parts[std::size_t{0}].int_or() != 1) {
    return fail(Code::invalid, "that is not the token of a page");
  }
  const auto part = [&](std::size_t index) { return std::string(parts[index].string_or()); };
  return Bookmark{parts[1].int_or(),
                  {part(2), part(3), {part(4), part(5)}, "", from_micros(parts[6].int_or())}};
}

// The asked order, made total.
std::vector<Order> full_order(std::span<const Order> asked) {
  std::vector<Order> order;
  const auto add = [&](Order term) {
    if (std::ranges::find(order, term.by, &Order::by) == order.end()) order.push_back(term);
  };
  for (const Order term : asked) add(term);
  for (const By by : {By::cluster, By::kind, By::ns, By::name}) add({by});
  return order;
}

std::string_view order_column(By by) {
  switch (by) {
    case By::cluster:
      return "k.cluster";
    case By::kind:
      return "k.resource";
    case By::ns:
      return "o.namespace";
    case By::name:
      return "o.name";
    case By::created:
      break;
  }
  return "coalesce(o.created, 0)";
}

std::string order_value(By by, const Record& record, Conditions& conditions) {
  if (by == By::created) return std::to_string(created_rank(record));
  return conditions.bind(by == By::cluster ? record.cluster
                         : by == By::kind  ? record.kind
                         : by == By::ns    ? record.key.ns
                                           : record.key.name);
}

// Holds for the rows that come after `last`.
std::string comes_after(std::span<const Order> order, const Record& last, Conditions& conditions) {
  const std::string_view column = order_column(order[0].by);
  const std::string value = order_value(order[0].by, last, conditions);
  std::string beyond = fmt::format("{} {} {}", column, order[0].descending ? '<' : '>', value);
  if (order.size() == 1) return beyond;
  return fmt::format("({} OR ({} = {} AND {}))", beyond, column, value,
                     comes_after(order.subspan(1), last, conditions));
}

class ObjectSearch {
 public:
  ObjectSearch(Connection& connection, Texts& texts, const Query& query, Selection selection,
               const std::stop_token& stop)
      : connection_(connection),
        texts_(texts),
        query_(query),
        selection_(std::move(selection)),
        stop_(stop),
        skip_(query.after.empty() ? query.offset : 0) {}

  Result<Page> run() {
    KEELSON_TRY(choose_moment());
    const std::optional<std::string> shortlist = KEELSON_TRY(selection_.shortlist(past_));
    const std::vector<Order> order = full_order(query_.order);
    if (!shortlist && std::ranges::equal(order, full_order({}), [](Order a, Order b) {
          return a.by == b.by && a.descending == b.descending;
        })) {
      KEELSON_TRY(walk_the_index());
    } else {
      KEELSON_TRY(sort(shortlist, order));
    }
    KEELSON_TRY(settle());
    if (beyond_ > 0) page_.next = bookmark_text(page_.position, page_.records.back());
    if (query_.count_remaining) page_.remaining = beyond_;
    return std::move(page_);
  }

 private:
  Result<> choose_moment() {
    const Head head = KEELSON_TRY(read_head(connection_));
    if (!query_.after.empty()) after_ = KEELSON_TRY(parse_bookmark(query_.after));
    page_.position = after_ ? after_->position : head.position;
    if (page_.position < head.trimmed || page_.position > head.position) {
      return fail(Code::expired, "the first page is older than the history kept: start again");
    }
    if (query_.at && head.from && to_micros(*query_.at) < *head.from) {
      return fail(Code::expired, fmt::format("history is only kept since {}",
                                             format_micro_time(from_micros(*head.from))));
    }
    past_ = query_.at || page_.position != head.position;
    return {};
  }

  // The default order is that of an index, one kind at a time.
  Result<> walk_the_index() {
    for (const SelectedKind& kind : selection_.kinds()) {
      Conditions conditions;
      conditions.add(fmt::format("o.kind_id = {}", kind.id));
      if (after_) {
        const Record& last = after_->last;
        const auto place = std::tie(kind.cluster, kind.name) <=> std::tie(last.cluster, last.kind);
        if (place < 0) continue;
        if (place == 0) {
          const std::string ns = conditions.bind(last.key.ns);
          conditions.add(
              fmt::format("(o.namespace, o.name) > ({}, {})", ns, conditions.bind(last.key.name)));
        }
      }
      KEELSON_TRY(read(conditions, "", "o.namespace, o.name"));
      if (finished()) break;
    }
    return {};
  }

  Result<> sort(const std::optional<std::string>& shortlist, std::span<const Order> order) {
    Conditions conditions;
    // The sum keeps the database from preferring the index of names to the shortlist.
    conditions.add(
        fmt::format("o.kind_id {} IN ({})", shortlist ? "+ 0" : "", selection_.kind_ids()));
    if (shortlist) conditions.add(*shortlist);
    conditions.add("k.id = o.kind_id + 0");
    if (after_) conditions.add(comes_after(order, after_->last, conditions));
    std::vector<std::string> terms;
    for (const Order term : order) {
      terms.push_back(fmt::format("{}{}", order_column(term.by), term.descending ? " DESC" : ""));
    }
    return read(conditions, "CROSS JOIN stored_kinds k", fmt::format("{}", fmt::join(terms, ",")));
  }

  Result<> read(Conditions& conditions, std::string joins, std::string_view order) {
    selection_.restrict(conditions);
    if (!past_) conditions.add("o.live = 1");
    conditions.add(fmt::format("c.type <> {}", static_cast<int>(ChangeType::deleted)));
    joins += " CROSS JOIN stored_changes c";
    conditions.add(fmt::format(
        "c.position = (SELECT position FROM stored_changes WHERE object_id = o.id AND time <= {} "
        "AND position + 0 <= {} ORDER BY time DESC, position DESC LIMIT 1)",
        to_micros(query_.at.value_or(Time::max())), page_.position));
    const bool tags = selection_.asks_for_tags();
    if (tags) {
      joins += " CROSS JOIN stored_tags g";
      conditions.add("g.id = c.tags_id");
    }
    std::string text = fmt::format(
        "SELECT o.kind_id, o.namespace, o.name, o.uid, o.created, c.time, c.position, {} "
        "FROM stored_objects o {} WHERE {} ORDER BY {}",
        tags ? "g.id, g.labels, g.owners" : "0", joins, conditions.text(), order);
    constexpr std::size_t huge = std::size_t{1} << 40;
    if (!tags && query_.filter.fields.empty() && !query_.count_remaining) {
      text += fmt::format(" LIMIT {}", std::min(skip_, huge) + std::min(query_.limit, huge) + 1);
    }
    return connection_.stream(text, conditions.values(), [&](const Row& row) -> Result<bool> {
      KEELSON_TRY(check_going(stop_));
      if (tags && !selection_.tags_pass(row.number(7), row.text(8), row.text(9))) return true;
      const SelectedKind& kind = *selection_.kind(row.number(0));
      KEELSON_TRY(consider({kind.cluster,
                            kind.name,
                            {row.string(1), row.string(2)},
                            row.string(3),
                            from_micros(row.optional(4)),
                            from_micros(row.number(5))},
                           row.number(6)));
      return !finished();
    });
  }

  Result<> consider(Record record, Position state) {
    const bool needs_text =
        !query_.filter.fields.empty() || (query_.with_json && skip_ == 0 && !full());
    if (!needs_text) {
      accept(std::move(record));
      return {};
    }
    waiting_.push_back(std::move(record));
    states_.add({state});
    const bool enough =
        query_.filter.fields.empty() && page_.records.size() + waiting_.size() >= query_.limit;
    return enough || waiting_.size() >= texts_per_fetch ? settle() : Result<>();
  }

  Result<> settle() {
    std::vector<std::string> texts =
        KEELSON_TRY(fetch_texts(connection_, texts_, "t.position = $1", states_));
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (!fields_match(texts[i], query_.filter.fields)) continue;
      if (query_.with_json) waiting_[i].json = std::move(texts[i]);
      accept(std::move(waiting_[i]));
    }
    waiting_.clear();
    states_ = {};
    return {};
  }

  void accept(Record record) {
    if (skip_ > 0) {
      --skip_;
    } else if (full()) {
      ++beyond_;
    } else {
      bytes_ += record.json.size() + sizeof record;
      page_.records.push_back(std::move(record));
    }
  }

  [[nodiscard]] bool full() const {
    return page_.records.size() >= query_.limit || bytes_ >= page_bytes;
  }
  [[nodiscard]] bool finished() const { return beyond_ > 0 && !query_.count_remaining; }

  Connection& connection_;
  Texts& texts_;
  const Query& query_;
  Selection selection_;
  const std::stop_token& stop_;
  std::optional<Bookmark> after_;
  bool past_ = false;  // Whether objects that have since been deleted or relabelled count.

  std::vector<Record> waiting_;  // For their texts.
  Rows states_;
  Page page_;
  std::size_t skip_;
  std::size_t bytes_ = 0;
  std::int64_t beyond_ = 0;  // Matches that the page had no room for.
};

}  // namespace

Result<Page> find_objects(Connection& connection, Texts& texts, const Query& query,
                          const std::stop_token& stop) {
  if (query.limit == 0) return fail(Code::invalid, "the limit must be above 0");
  Selection selection = KEELSON_TRY(Selection::of(connection, query.filter));
  return ObjectSearch(connection, texts, query, std::move(selection), stop).run();
}

}  // namespace keelson::sync::sql
