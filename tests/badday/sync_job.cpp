// Two processes mirror the cluster into PostgreSQL, while objects come, change and go.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <keelson/core/text.h>

#include "pair.h"
#include "support/must.h"
#include "sync/store/postgres_server.h"
#include "sync_history.h"

namespace keelson::badday {
namespace mirroring {
namespace {

using namespace std::chrono_literals;
using test::must;

const std::string ns = "mirrored";
const Resource config_maps{"", "v1", "ConfigMap", "configmaps"};
const std::array<Resource, 3> kinds{
    config_maps, Resource{"", "v1", "Pod", "pods"},
    Resource{"carbon.taobao.com", "v1", "ShardGroup", "shardgroups"}};

std::int64_t number_in(std::string_view text) { return parse_int(text).value(); }

class SyncJob : public Job {
 public:
  explicit SyncJob(Day& day) : day_(day) {}

  [[nodiscard]] std::string name() const override { return "sync"; }

  void start() override {
    day_.make_namespace(ns);
    Lines names;
    for (const Resource& kind : kinds) {
      names.push_back(kind.name());
      day_.record().follow(kind, "", [this, name = kind.name()](const Change& change) {
        const std::lock_guard lock(mutex_);
        const Entry entry{std::string(change.object.uid()), change.revision, change.deleted};
        happened_[name].push_back({.entry = entry, .latest = Clock::system().wall()});
      });
    }
    database_ = test::PostgresServer::start();
    url_ = database_->url();
    pair_.emplace(
        day_,
        PairOptions{
            .name = "sync",
            .arguments = {"sync", "--to", url_, "--cluster=badday", "--address=127.0.0.1:0",
                          fmt::format("--resources={}", fmt::join(names, ","))},
            .needs = "database",
            .avoids = {"database"},
            .logs_standing_by = "standby",
            .logs_leading = "state=starting",
            .leads = [this](const Member& member) {
              return sql("SELECT writer FROM clusters").ends_with(fmt::format(":{}", member.pid()));
            }});
    await("the mirror to watch", [&] {
      return sql("SELECT count(*) FROM kinds WHERE state = 'watching'") ==
             std::to_string(kinds.size());
    });
    from_ = day_.record().catch_up();
  }

  std::vector<Fault> faults() override {
    std::vector<Fault> all = pair_.value().faults();
    all.push_back({"database outage", {"database"}, {}, 5s, 40s, [this](const Blow& blow) {
                     return crash_database(blow);
                   }});
    return all;
  }

  void drive(Random& random, const std::stop_token& stop) override {
    const std::string name = fmt::format("object-{}", random() % 20);
    if (random() % 5 == 0) {
      std::ignore = day_.client().api(config_maps, ns).remove(name, {}, stop);
    } else {
      put(name, std::string(random() % 2000, 'x') + std::to_string(random()), stop);
    }
    pause(200ms, stop);
  }

  Verdict verify() override {
    Verdict verdict;
    for (const Resource& kind : kinds) compare_objects(kind, verdict);
    // Reading all of history is dear, and can wait.
    if (!verdict.pending.empty() && !planted_) return verdict;
    std::size_t told = 0;
    std::size_t gaps = 0;
    int in_gaps = 0;
    for (const Resource& kind : kinds) {
      const History history = history_of(kind.name());
      in_gaps += judge_history(kind.name(), history, verdict);
      told += history.told.size();
      gaps += history.gaps.size();
    }
    if (sql("SELECT count(*) FROM gaps WHERE ended IS NULL") != "0") {
      verdict.pending.emplace_back("a gap is still open");
    }
    verdict.summary = fmt::format("history has {} changes, and {} more fell in its {} gaps; {}",
                                  told, in_gaps, gaps, pair_.value().summary());
    return verdict;
  }

  Lines plant() override {
    planted_ = true;
    put("planted", "first");
    const std::int64_t hidden = put("planted", "second");
    put("planted", "third");
    const std::string rows = "FROM history WHERE name = 'planted'";
    await("the mirror to follow", [&] { return sql("SELECT count(*) " + rows) == "3"; });
    sql("DELETE FROM stored_changes WHERE position = (SELECT position " + rows +
        " ORDER BY position OFFSET 1 LIMIT 1)");
    for (Member* member : pair_.value().members()) member->kill();
    put("planted", "fourth");
    return {fmt::format("at revision {}, and has no gap", hidden), "mirrored/planted differs"};
  }

 private:
  std::string sql(const std::string& query) const {
    return test::PostgresServer::psql(url_, query);
  }

  void each_row(const std::string& query,
                const std::function<void(const std::vector<std::string_view>&)>& visit) const {
    const std::string rows = sql(query);
    for (const std::string_view row : split(rows, '\n')) {
      if (!row.empty()) visit(split(row, '|'));
    }
  }

  std::int64_t put(const std::string& name, const std::string& value,
                   const std::stop_token& stop = {}) {
    Json object;
    object["metadata"]["name"] = name;
    object["data"]["value"] = value;
    const Time before = Clock::system().wall();
    const Object written = must(day_.client().api(config_maps, ns).apply(object, {}, stop));
    const std::int64_t revision = number_in(written.resource_version());
    not_before_.emplace(revision, before);
    return revision;
  }

  std::string crash_database(const Blow& blow) {
    const std::array<Member*, 2> members = pair_.value().members();
    const std::array places{members[0]->log_end(), members[1]->log_end()};
    day_.disturb("database", [&] {
      database_->stop();
      pause(blow.length);
      await("a mirror to miss its database", [&] {
        return (members[0]->log_from(places[0]) + members[1]->log_from(places[1]))
                   .find(".s.PGSQL") != std::string::npos;
      });
      database_->resume();
    });
    return "it crashed and recovered, and the mirror couldn't connect meanwhile";
  }

  void compare_objects(const Resource& kind, Verdict& verdict) const {
    std::map<std::string, Json> live;
    const List<> listed = must(day_.client().with_json().list(kind, ""));
    for (const Object& object : listed.items) live[object.key().text()] = must(object.json());
    const Json rows = must(Json::parse(sql(
        fmt::format("SELECT coalesce(jsonb_agg(object), '[]') FROM objects WHERE resource = '{}'",
                    kind.name()))));
    for (const Json& row : rows.items()) {
      const Json& metadata = row["metadata"];
      const std::string key =
          fmt::format("{}/{}", metadata["namespace"].string_or(), metadata["name"].string_or());
      const auto found = live.extract(key);
      if (found && found.mapped() == row) continue;
      verdict.pending.push_back(
          fmt::format("{} {} {}", kind.kind, key, found ? "differs" : "is only in the mirror"));
    }
    for (const auto& [key, object] : live) {
      verdict.pending.push_back(fmt::format("{} {} isn't in the mirror", kind.kind, key));
    }
  }

  History history_of(const std::string& kind) {
    History history{.from = from_};
    each_row(
        fmt::format(R"(SELECT uid, substring(exact from '"resourceVersion":"(\d+)'), type
                            FROM history WHERE resource = '{}' ORDER BY position)",
                    kind),
        [&](const auto& row) {
          history.told.push_back({std::string(row[0]), number_in(row[1]), row[2] == "deleted"});
        });
    each_row(fmt::format(R"(SELECT (extract(epoch FROM began) * 1e6)::bigint,
                                   (extract(epoch FROM ended) * 1e6)::bigint
                            FROM gaps WHERE resource = '{}' AND ended IS NOT NULL)",
                         kind),
             [&](const auto& row) {
               history.gaps.push_back({Time(std::chrono::microseconds(number_in(row[0]))),
                                       Time(std::chrono::microseconds(number_in(row[1])))});
             });
    day_.record().catch_up();  // After the reading, so that it has all that was told.
    const std::lock_guard lock(mutex_);
    history.happened = happened_[kind];
    for (Happened& change : history.happened) {
      const auto later = not_before_.upper_bound(change.entry.revision);
      if (later != not_before_.begin()) change.earliest = std::prev(later)->second;
    }
    return history;
  }

  Day& day_;
  std::unique_ptr<test::PostgresServer> database_;
  std::string url_;
  std::optional<Pair> pair_;
  std::int64_t from_ = 0;
  bool planted_ = false;
  std::map<std::int64_t, Time> not_before_;  // Our own writes date the revisions that follow them.
  std::mutex mutex_;
  std::map<std::string, std::vector<Happened>> happened_;  // By kind.
};

}  // namespace
}  // namespace mirroring

std::unique_ptr<Job> sync_job(Day& day) { return std::make_unique<mirroring::SyncJob>(day); }

}  // namespace keelson::badday
