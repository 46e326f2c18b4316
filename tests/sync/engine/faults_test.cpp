#include <csignal>
#include <filesystem>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/sandbox/programs.h>
#include <keelson/sync/kubernetes.h>

#include "mirror_fixture.h"
#include "support/fault_proxy.h"
#include "sync/engine/fakes.h"
#include "sync/store/postgres_server.h"
#include "sync/store/small_disk.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;

class Faults : public MirrorTest, public testing::WithParamInterface<std::string> {
 protected:
  [[nodiscard]] static bool on_postgres() { return GetParam() == "postgres"; }

  // Creates, edits, deletes and creates again under the same names.
  void churn(int writes, std::size_t bytes = 20) {
    for (int i = 0; i < writes; ++i) {
      const std::string name = "object-" + std::to_string(random() % 12);
      if (uids.contains(name) && random() % 4 == 0) {
        erase(name);
        made.insert(uids.extract(name).mapped() + " deleted");
        continue;
      }
      std::string value;
      while (value.size() < bytes) value += std::to_string(random());
      const Object object = put(name, value);
      uids[name] = object.uid();
      made.insert(uids[name] + " " + std::string(object.resource_version()));
    }
  }

  // What history tells, in the form of `made`. It must tell each object's story in order, once.
  [[nodiscard]] std::set<std::string> told() const {
    std::set<std::string> entries;
    std::map<std::string, std::int64_t> living;
    for (const sync::Revision& revision : history()) {
      const sync::Record& record = revision.record;
      const Json object = must(Json::parse(record.json));
      const std::string version(object["metadata"]["resourceVersion"].string_or());
      const bool deleted = revision.type == sync::Revision::Type::deleted;
      EXPECT_TRUE(entries.insert(record.uid + " " + (deleted ? "deleted" : version)).second);
      EXPECT_EQ(living.contains(record.key.name), revision.type != sync::Revision::Type::added);
      EXPECT_GE(std::stoll(version), std::exchange(living[record.key.name], std::stoll(version)));
      if (deleted) living.erase(record.key.name);
    }
    return entries;
  }

  std::mt19937 random{static_cast<unsigned>(setting("KEELSON_SYNC_SEED", 1))};
  std::map<std::string, std::string> uids;
  std::set<std::string> made;
};

TEST_P(Faults, the_mirror_ends_equal_and_history_has_each_change_once_or_a_gap) {
  const auto disk = SmallDisk::make(std::size_t{256} << 20);
  const auto postgres = on_postgres() ? PostgresServer::start() : nullptr;
  url = postgres ? postgres->url_in(disk->path()) : "sqlite:" + disk->path() + "/mirror.db";
  Process mirror = start();
  ASSERT_TRUE(comes_to_watch());
  const auto kill_mirror = [&] {
    mirror.signal(SIGKILL);
    ASSERT_TRUE(mirror.wait(1min));
  };

  const std::function<void()> crash = [&] {
    const std::jthread killer([&, delay = 1ms * (random() % 150)] {
      std::this_thread::sleep_for(delay);
      mirror.signal(SIGKILL);
    });
    churn(20);
  };
  const std::function<void()> restart_database = [&] {
    if (!postgres) return kill_mirror();  // SQLite runs in the process.
    {
      const std::jthread stopper([&] { postgres->stop(); });
      churn(20);
    }
    postgres->resume();
  };
  const std::function<void()> fill_disk = [&] {
    ASSERT_TRUE(comes_to_equal());
    const std::size_t lines = log().size();
    disk->fill();
    EXPECT_TRUE(eventually([&] {
      churn(3, 100'000);
      return log().find("can't write to the store", lines) != std::string::npos;
    }));
    disk->free();
  };
  std::vector faults{&crash, &crash, &crash, &restart_database, &fill_disk};
  for (int round = setting("KEELSON_SYNC_ROUNDS", 1); round > 0; --round) {
    std::ranges::shuffle(faults, random);
    for (const auto* fault : faults) {
      churn(10);
      (*fault)();
      if (fault == &crash) kill_mirror();
      churn(5);
      if (!mirror.running()) mirror = start();
    }
  }
  put("end");
  erase("end");
  churn(1);
  ASSERT_TRUE(comes_to_equal());
  ASSERT_TRUE(eventually([&] { return history().size() >= made.size() + 2; }));
  std::set<std::string> entries = told();
  EXPECT_EQ(entries.size(), made.size() + 2);
  EXPECT_TRUE(std::ranges::includes(entries, made));
  EXPECT_THAT(gaps(), testing::IsEmpty());

  // A server that has restarted can't tell what happened before.
  kill_mirror();
  const Time lost_from = Clock::system().wall();
  churn(30);
  const Time lost_until = Clock::system().wall();
  must(cluster().restart(sandbox::Component::api_server));
  mirror = start();
  ASSERT_TRUE(comes_to_equal());
  ASSERT_TRUE(eventually([&] { return gaps().size() == 1 && gaps().front().until; }));
  EXPECT_LE(gaps().front().from, lost_from);
  EXPECT_GE(gaps().front().until, lost_until);
  made.clear();
  churn(10);
  ASSERT_TRUE(comes_to_equal());
  EXPECT_TRUE(eventually([&] { return std::ranges::includes(told(), made); }));
}

void compact_etcd(std::string_view revision) {
  const std::filesystem::path etcd = must(sandbox::find_cluster_program("etcd"));
  const Output output =
      must(run_process({.program = etcd.parent_path() / "etcdctl",
                        .arguments = {"--endpoints=unix://etcd-client:0", "--command-timeout=1m",
                                      "--dial-timeout=1m", "compact", std::string(revision)},
                        .inherit_environment = false,
                        .directory = cluster().directory()}));
  ASSERT_TRUE(output.status.ok()) << output.err;
}

// The API server has no cache of events, so their watch is etcd's own.
const Resource& event_kind() { return *find_builtin_resource("v1", "Event"); }

void create_event(const std::string& ns, const std::string& name) {
  Json event = Json::object({{"apiVersion", "v1"}, {"kind", "Event"}});
  event["metadata"]["name"] = name;
  event["involvedObject"]["namespace"] = ns;
  must(client().api(event_kind(), ns).create(event));
}

TEST_P(Faults, a_compaction_of_etcd_leaves_the_mirror_equal_and_a_gap) {
  if (on_postgres()) url = PostgresServer::shared().url();
  const Resource& events = event_kind();
  const auto note = [&](const std::string& name) { create_event(ns(), name); };
  const auto equal = [&] { return mirrored("events") == live(events); };
  for (const char* name : {"stays", "goes"}) note(name);
  Process mirror = start({"--resources=events"});
  ASSERT_TRUE(comes_to_watch("events"));
  mirror.stop(1min);

  must(client().send(Write::remove(events, {ns(), "goes"})));
  note("comes");
  const Object later = put("later");
  ASSERT_NO_FATAL_FAILURE(compact_etcd(later.resource_version()));
  mirror = start({"--resources=events"});
  ASSERT_TRUE(eventually(equal));
  ASSERT_TRUE(eventually([&] { return gaps().size() == 1 && gaps().front().until; }));
  EXPECT_THAT(gaps().front().reason, testing::HasSubstr("too old"));
  note("afterwards");
  ASSERT_TRUE(eventually(equal));
  EXPECT_EQ(history().size(), 5);
}

// Passes on one change of a watch's backlog, and then has the link refuse all else.
class BreakingSource : public sync::Source {
 public:
  BreakingSource(std::shared_ptr<sync::Source> real, FaultProxy& link)
      : real_(std::move(real)), link_(link) {}

  Result<sync::Offer> discover(const std::stop_token& stop) override {
    return real_->discover(stop);
  }
  Result<std::string> list(const Resource& resource, const EachObject& each,
                           const std::stop_token& stop) override {
    return real_->list(resource, each, stop);
  }
  Result<> watch(const Resource& resource, const std::string& position, const EachEvent& each,
                 const std::stop_token& stop) override {
    const auto first_change = [&](sync::Event event) -> Result<> {
      const bool breaks = event.change && !broke;
      EXPECT_TRUE(!breaks || event.backlog);
      KEELSON_TRY(each(std::move(event)));
      if (!breaks) return {};
      link_.refuse();
      broke = true;
      return fail(Code::unavailable, "cut");
    };
    return real_->watch(resource, position, first_change, stop);
  }

  std::atomic<bool> broke = false;

 private:
  std::shared_ptr<sync::Source> real_;
  FaultProxy& link_;
};

TEST_P(Faults, the_gap_covers_what_a_silent_watch_missed_though_part_of_it_came_later) {
  if (on_postgres()) url = PostgresServer::shared().url();
  FaultProxy link(cluster().server());
  const Client far =
      must(Client::from_environment({.kubeconfig = cluster().kubeconfig(), .server = link.url()}));
  const auto source = std::make_shared<BreakingSource>(
      sync::kubernetes_source(far, {.resources = {"events"}, .ns = ns()}), link);
  const auto store = must(sync::open_store(url));
  sync::MirrorOptions options = sync::fakes::hasty();
  options.discovery_interval = 1h;
  const sync::fakes::Running mirror(*store, source, options);
  ASSERT_TRUE(eventually([&] { return mirror.watching("events"); }));

  link.stall_open();
  create_event(ns(), "arrives-late");
  create_event(ns(), "is-missed");
  const Time missed_by = Clock::system().wall();
  ASSERT_TRUE(
      eventually([&] { return mirror.kind("events").progress.current > missed_by + 500ms; }));
  link.cut();
  ASSERT_TRUE(eventually([&] { return source->broke.load(); }));
  const Object later = put("later");
  ASSERT_NO_FATAL_FAILURE(compact_etcd(later.resource_version()));
  link.heal();
  ASSERT_TRUE(eventually([&] { return gaps().size() == 1; }));
  EXPECT_LT(gaps().front().from, missed_by);
}

// Lets each batch wait until the test has seen the lag, and after that a little.
class SlowStore : public sync::Store {
 public:
  explicit SlowStore(const std::string& url) : real_(must(sync::open_store(url))) {}

  Result<sync::Claim> claim(const std::string& cluster, const std::string& writer) override {
    return real_->claim(cluster, writer);
  }
  Result<std::string> open_kind(const sync::Claim& claim, const sync::Kind& kind) override {
    return real_->open_kind(claim, kind);
  }
  Result<> scan(const sync::Claim& claim, const std::string& kind,
                const std::function<void(sync::Stamp)>& visit) override {
    return real_->scan(claim, kind, visit);
  }
  Result<std::size_t> apply(const sync::Claim& claim, const sync::Batch& batch) override {
    stuck.wait(true);
    std::this_thread::sleep_for(20ms);
    return real_->apply(claim, batch);
  }

  std::atomic<bool> stuck = false;

 private:
  std::unique_ptr<sync::Store> real_;
};

TEST_P(Faults, a_slow_store_stops_the_reading_and_shows_as_lag) {
  if (on_postgres()) url = PostgresServer::shared().url();
  const int updates = setting("KEELSON_SYNC_UPDATES", 400);
  for (int i = 0; i < 100; ++i) put("object-" + std::to_string(i));
  SlowStore store(url);
  sync::MirrorOptions options = sync::fakes::hasty();
  options.discovery_interval = 1h;
  options.queue_bytes = 256 << 10;
  const sync::fakes::Running mirror(
      store, sync::kubernetes_source(client(), {.resources = {"cm"}, .ns = ns()}), options);
  ASSERT_TRUE(eventually([&] { return mirror.watching("configmaps"); }));
  const auto read = [&](const char* name) {
    return sync::fakes::metric(options.metrics.text(), name);
  };

  store.stuck = true;
  for (int done = 0; done < updates;) {
    std::vector<Write> writes;
    for (int i = 0; i < 100; ++i, ++done) {
      Json edit;
      edit["data"]["value"] = std::to_string(done) + std::string(1000, 'x');
      writes.push_back(
          Write::patch(config_maps(), {ns(), "object-" + std::to_string(i)}, Patch::merge(edit)));
    }
    for (const auto& answer : client().send_all(writes)) EXPECT_TRUE(answer);
    EXPECT_LE(read("keelson_sync_queue_bytes"), options.queue_bytes);
    if (done != 400) continue;
    EXPECT_TRUE(eventually([&] { return read("keelson_sync_lag_seconds") > 1.5; }));
    EXPECT_THAT(read("keelson_sync_pending_changes"),
                testing::AllOf(testing::Gt(0), testing::Lt(100)));
    store.stuck = false;
    store.stuck.notify_all();
  }
  store.stuck = false;
  store.stuck.notify_all();
  ASSERT_TRUE(comes_to_equal());
  EXPECT_EQ(told().size(), 100 + updates);
}

TEST_P(Faults, a_standby_takes_over_from_a_frozen_writer_which_then_writes_nothing) {
  if (on_postgres()) url = PostgresServer::shared().url();
  const Words words{"--resources=configmaps", "--lease-duration=3s"};
  const Process first = start(words);
  ASSERT_TRUE(comes_to_watch());
  Process second = start(words);
  ASSERT_TRUE(eventually([&] { return log().find("standby") != std::string::npos; }));
  const auto writer_is = [&](const Process& process) {
    const auto status = cluster_status();
    return status && status->writer.ends_with(":" + std::to_string(process.pid()));
  };
  churn(10);
  ASSERT_TRUE(comes_to_equal());

  // Frozen within a transaction, it would keep its locks, so it is thawed until that is not so.
  while (!writer_is(second)) {
    first.signal(SIGSTOP);
    churn(10);
    [[maybe_unused]] const auto taken = eventually([&] { return writer_is(second); }, 10s);
    churn(10);
    first.signal(SIGCONT);
    ASSERT_TRUE(second.running());
  }
  churn(10);
  ASSERT_TRUE(eventually([&] { return log().find("state=stopped") != std::string::npos; }));
  EXPECT_TRUE(second.stop(1min).ok());
  churn(10);
  ASSERT_TRUE(eventually([&] { return history().size() >= made.size(); }));
  EXPECT_TRUE(writer_is(first));
  EXPECT_EQ(told(), made);
}

INSTANTIATE_TEST_SUITE_P(Sync, Faults, testing::Values("sqlite", "postgres"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace keelson::test
