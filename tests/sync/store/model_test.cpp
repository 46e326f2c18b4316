#include <algorithm>
#include <map>
#include <random>
#include <tuple>

#include <fmt/format.h>

#include <keelson/core/hash.h>

#include "fixture.h"

namespace keelson::sync::store_test {
namespace {

// What a store should hold: a plain list of everything that happened.
class Model {
 public:
  explicit Model(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::string one_of(const Names& choices) { return choices[below(choices.size())]; }

  // Makes up the next change of some object.
  Change step(const std::string& cluster, const std::string& kind, Time now) {
    const Key key{one_of({"", "a", "B"}), one_of({"web", "web-1", "é", "db"})};
    const auto place = std::tuple(cluster, kind, key);
    const std::string version = std::to_string(log.size() + 1);
    const auto found = live_.find(place);
    Revision revision{.position = static_cast<Position>(log.size() + 1)};
    if (found == live_.end()) {
      revision.record = {cluster, kind, key, "uid" + version, Time((1 + below(3)) * 1h)};
    } else {
      revision.type = below(5) == 0 ? Revision::Type::deleted : Revision::Type::modified;
      revision.record = found->second;
      revision.previous = found->second.json;
    }
    const bool removed = revision.type == Revision::Type::deleted;
    const bool blind = removed && below(2) == 0;
    Record& record = revision.record;
    record.changed = now;
    if (!blind) record.json = edited(record, version);
    live_[place] = record;
    if (removed) live_.erase(place);
    log.push_back(revision);
    return {key, record.uid, version, blind ? "" : record.json, removed};
  }

  Filter filter() {
    Filter filter;
    const auto maybe = [&](Names& list, const Names& choices) {
      if (below(5) == 0) list = {one_of(choices), one_of(choices)};
    };
    maybe(filter.clusters, {"east", "west"});
    maybe(filter.kinds, {"pods", "nodes", "none"});
    maybe(filter.namespaces, {"", "a", "B"});
    maybe(filter.names, {"web", "é", "db"});
    maybe(filter.name_parts, {"b", "we", "%"});
    maybe(filter.owner_uids, {"0", "1", "2"});
    filter.labels = must(Selector::parse(one_of({"", "", "app=0", "app!=1", "app", "!app"})));
    if (below(4) == 0) filter.fields = {{{"phase"}, FieldTerm::Operator::in, {"1"}}};
    if (below(6) == 0) filter.created_since = Time(2h);
    if (below(6) == 0) filter.created_before = Time(3h);
    return filter;
  }

  static bool passes(const Filter& filter, const Record& record, const std::string& text) {
    const auto has = [](const Names& list, std::string_view value) {
      return list.empty() || std::ranges::count(list, value) > 0;
    };
    const Json json = must(Json::parse(text));
    const Json& metadata = json["metadata"];
    return has(filter.clusters, record.cluster) && has(filter.kinds, record.kind) &&
           has(filter.namespaces, record.key.ns) && has(filter.names, record.key.name) &&
           std::ranges::all_of(filter.name_parts,
                               [&](const std::string& part) {
                                 return record.key.name.find(part) != std::string::npos;
                               }) &&
           has(filter.owner_uids, metadata["ownerReferences"][std::size_t{0}]["uid"].string_or()) &&
           filter.labels.matches(metadata["labels"]) &&
           (filter.fields.empty() || json["phase"].int_or() == 1) &&
           record.created >= filter.created_since.value_or(Time::min()) &&
           record.created < filter.created_before.value_or(Time::max());
  }

  [[nodiscard]] std::vector<Record> find(const Query& query) const {
    std::map<std::tuple<std::string, std::string, Key>, Record> state;
    for (const Revision& revision : log) {
      const Record& record = revision.record;
      if (query.at && record.changed > *query.at) break;
      state[{record.cluster, record.kind, record.key}] = record;
      if (revision.type == Revision::Type::deleted) {
        state.erase({record.cluster, record.kind, record.key});
      }
    }
    std::vector<Record> found;
    for (const auto& [place, record] : state) {
      if (passes(query.filter, record, record.json)) found.push_back(record);
    }
    for (auto term = query.order.rbegin(); term != query.order.rend(); ++term) {
      const auto rank = [&](const Record& r) {
        return Names{r.cluster, r.kind, r.key.ns, r.key.name, format_time(*r.created)}.at(
            static_cast<std::size_t>(term->by));
      };
      std::ranges::stable_sort(found, [&](const Record& a, const Record& b) {
        return term->descending ? rank(b) < rank(a) : rank(a) < rank(b);
      });
    }
    return found;
  }

  [[nodiscard]] std::vector<Revision> history(const HistoryQuery& query) const {
    std::vector<Revision> found;
    for (Revision r : std::span(log).subspan(static_cast<std::size_t>(*query.after))) {
      r.matches =
          r.type != Revision::Type::deleted && passes(query.filter, r.record, r.record.json);
      r.matched = r.type != Revision::Type::added && passes(query.filter, r.record, r.previous);
      if (r.matches || r.matched) found.push_back(r);
    }
    if (query.newest_first) std::ranges::reverse(found);
    return found;
  }

  std::vector<Revision> log;

 private:
  // Small and large edits, so that objects share bases, drift from them and get new ones.
  std::string edited(const Record& record, const std::string& version) {
    Json json = Json::parse(record.json).value_or(Json());
    Json& metadata = json["metadata"];
    metadata["resourceVersion"] = version;
    metadata["creationTimestamp"] = format_time(*record.created);
    json["phase"] = below(2);
    if (below(3) == 0) metadata["labels"]["app"] = std::to_string(below(3));
    if (below(9) == 0) metadata.erase("labels");
    if (below(5) == 0) {
      metadata["ownerReferences"] = Json::array({Json::object({{"uid", one_of({"0", "1", "2"})}})});
    }
    const auto noise = [](std::size_t words, std::uint64_t seed) {
      std::string text;
      for (std::size_t i = 0; i < words; ++i) text += fmt::format("{}\"ż,", hash64("", seed + i));
      return text;
    };
    if (!json.contains("spec") || below(12) == 0) json["spec"] = noise(100, below(3) * 1000);
    if (below(4) == 0) json["status"] = noise(below(25), random_());
    return json.dump();
  }

  std::mt19937_64 random_;
  std::map<std::tuple<std::string, std::string, Key>, Record> live_;
};

std::string line(const Record& r) {
  return fmt::format("{} {} {} {} {} {} {:x}", r.cluster, r.kind, r.key.text(), r.uid,
                     format_time(*r.created), format_time(r.changed), hash64(r.json));
}

std::string line(const Revision& r) {
  return fmt::format("{} {} {} {:x} {} {}", r.position, static_cast<int>(r.type), line(r.record),
                     hash64(r.previous), r.matched, r.matches);
}

template <class T>
void add_lines(Names& all, const std::vector<T>& items) {
  for (const T& item : items) all.push_back(line(item));
}

void compare_objects(Model& model, Reader& reader, Time earliest) {
  Query query{.filter = model.filter(), .limit = 1 + model.below(20)};
  if (model.below(2) == 0) query.at = earliest + model.below(30) * 1s;
  for (std::size_t terms = model.below(3); terms > 0; --terms) {
    query.order.push_back({static_cast<Order::By>(model.below(5)), model.below(2) == 0});
  }
  Names expected;
  add_lines(expected, model.find(query));
  Names found;
  do {
    const Page page = must(reader.find(query));
    add_lines(found, page.records);
    query.after = page.next;
  } while (!query.after.empty());
  ASSERT_EQ(found, expected);
}

void compare_history(Model& model, Reader& reader, Position trimmed) {
  HistoryQuery query{.filter = model.filter(),
                     .after = std::max(trimmed, std::ssize(model.log) - 60),
                     .newest_first = model.below(2) == 0,
                     .limit = 1 + model.below(30),
                     .with_previous = true};
  Names expected;
  add_lines(expected, model.history(query));
  Names found;
  for (bool more = true; more;) {
    const HistoryPage page = must(reader.history(query));
    add_lines(found, page.revisions);
    more = page.more;
    (query.newest_first ? query.before : query.after) = page.reached;
  }
  ASSERT_EQ(found, expected);
}

// --gtest_random_seed picks another run.
TEST_P(SqlStores, any_run_of_writes_replays_trims_and_restarts_reads_like_the_model) {
  const std::uint64_t seed = 1 + static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed));
  Model model(seed);
  const Time start = clock.wall();
  const std::vector<Claim> claims{east, must(store->claim("west", "first"))};
  for (const Claim& claim : claims) {
    for (const char* kind : {"pods", "nodes"}) must(store->open_kind(claim, kind_named(kind)));
  }
  for (int round = 0; round < 120 && !HasFailure(); ++round) {
    SCOPED_TRACE(fmt::format("seed {}, round {}", seed, round));
    clock.advance(model.below(3) * 1s);
    const Claim& claim = claims[model.below(2)];
    Batch batch{model.one_of({"pods", "nodes"})};
    for (std::size_t size = 1 + model.below(15); size > 0; --size) {
      batch.changes.push_back(model.step(claim.cluster, batch.kind, clock.wall()));
    }
    ASSERT_EQ(must(store->apply(claim, batch)), batch.changes.size());
    if (model.below(15) == 0) reopen();
    if (model.below(3) == 0) {
      batch.changes.erase(batch.changes.begin(),
                          batch.changes.begin() + std::ssize(batch.changes) / 2);
      ASSERT_EQ(must(store->apply(claim, batch)), 0);
    }
    if (model.below(12) == 0) trim({.age = model.below(20) * 1s});
    if (model.below(25) == 0) trim({.bytes = model.below(40'000)});

    const Catalog catalog = must(reader->catalog());
    compare_objects(model, *reader, catalog.history_from.value_or(start));
    compare_history(model, *reader, catalog.trimmed);
  }

  // SQL puts the same texts together.
  std::string texts;
  for (const Record& record : model.find({})) texts += (texts.empty() ? "" : "\n") + record.json;
  EXPECT_EQ(
      shell(url, fmt::format("SELECT {} FROM objects ORDER BY cluster, resource, namespace, name",
                             on_sqlite() ? "object" : "exact")),
      texts);

  for (const Record& record : model.find({})) {
    must(store->apply(claims[record.cluster == "west" ? 1 : 0],
                      {record.kind, {{.key = record.key, .removed = true}}}));
  }
  trim({.bytes = 0});
  EXPECT_EQ(row_count(), "0") << "trimming leaves nothing behind";
  EXPECT_EQ(must(reader->catalog()).history_bytes, 0);
}

}  // namespace
}  // namespace keelson::sync::store_test
