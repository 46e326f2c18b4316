// Reads, indexes, projections and handlers.

#include <map>
#include <random>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "scripted_source.h"

namespace keelson {
namespace {

using core::v1::Pod;
using test::pod;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pointee;
using Names = std::vector<std::string>;

template <class C>
concept LendsFromGet = requires(const C& cache) { cache.get({}).spec(); };
static_assert(!LendsFromGet<Cache<Pod>>, "what get returns is a temporary");

Names names_of(const std::vector<Pod>& pods) {
  Names names;
  for (const Pod& each : pods) names.emplace_back(each.name());
  return names;
}

std::string node_of(const Pod& object) { return std::string(object.spec().node_name()); }
Names nodes_of(const Pod& object) { return {node_of(object), node_of(object)}; }

class SyncedCache : public testing::Test {
 protected:
  static constexpr std::size_t backlog = 4;

  SyncedCache() {
    server.end("1");
    server.request();
  }

  test::ScriptedSource server;
  Cache<Pod> cache{
      server.source(), Pod::resource(), {.streaming_list = false, .handler_backlog = backlog}};
};

TEST_F(SyncedCache, a_handle_is_not_changed_by_later_events) {
  server.put(pod("a", 2, "n1"));
  const Pod held = cache.get({"default", "a"});
  server.put(pod("a", 3, "n2"));
  server.remove(pod("a", 4, "n2"));
  EXPECT_EQ(held.spec().node_name(), "n1");
  EXPECT_FALSE(cache.get({"default", "a"}));
  EXPECT_EQ(cache.resource_version(), "4");
}

TEST_F(SyncedCache, list_selects_by_namespace_and_labels_in_order) {
  for (const char* ns : {"d", "default2"}) {
    Json elsewhere = pod(ns, 2, "n1").json().value();
    elsewhere["metadata"]["namespace"] = ns;
    server.put(Object::from_json(elsewhere).value());
  }
  server.put(pod("c", 3, "n1"));
  server.put(pod("b", 4));
  server.put(pod("a", 5, "n2"));
  const Selector on_n1 = Selector::parse("node=n1").value();
  EXPECT_THAT(names_of(cache.list("default")), ElementsAre("a", "b", "c"));
  EXPECT_THAT(names_of(cache.list("", on_n1)), ElementsAre("d", "c", "default2"));
  EXPECT_THAT(names_of(cache.list("default", Selector::parse("!node").value())), ElementsAre("b"));
  server.put(pod("a", 6, "n1"));
  EXPECT_THAT(names_of(cache.list("default", on_n1)), ElementsAre("a", "c"));
}

TEST_F(SyncedCache, an_index_covers_what_was_there_and_follows_changes) {
  server.put(pod("b", 2, "n1"));
  const Index by_node = cache.add_index(nodes_of);
  const Index by_name = cache.add_index([](const Pod& p) { return Names{std::string(p.name())}; });
  server.put(pod("a", 3, "n1"));
  server.put(pod("n1", 4, "n2"));
  EXPECT_THAT(names_of(cache.by_index(by_node, "n1")), ElementsAre("a", "b"));
  EXPECT_THAT(names_of(cache.by_index(by_name, "n1")), ElementsAre("n1"));
  server.put(pod("a", 5, "n2"));
  server.remove(pod("b", 6, "n1"));
  EXPECT_THAT(cache.by_index(by_node, "n1"), IsEmpty());
  EXPECT_THAT(cache.keys({by_node, "n2"}), ElementsAre(Key{"default", "a"}, Key{"default", "n1"}));
  EXPECT_THROW((void)cache.by_index(Index(), "n1"), std::invalid_argument);
}

TEST_F(SyncedCache, a_projection_runs_once_for_each_event_and_never_for_a_read) {
  server.put(pod("a", 2, "n1"));
  const auto calls = std::make_shared<int>();
  const Index by_node = cache.add_index(nodes_of);
  const auto nodes = cache.project([calls](const Pod& object) {
    ++*calls;
    return node_of(object);
  });
  server.put(pod("b", 3, "n1"));
  server.put(pod("b", 4, "n2"));
  EXPECT_THAT(nodes.get({"default", "a"}), Pointee(std::string("n1")));
  EXPECT_THAT(nodes.by_index(by_node, "n2"), ElementsAre(Pointee(std::string("n2"))));
  EXPECT_EQ(nodes.list().size(), 2);
  server.remove(pod("a", 5));
  EXPECT_EQ(nodes.get({"default", "a"}), nullptr);
  EXPECT_EQ(*calls, 3);
}

TEST_F(SyncedCache, readers_never_see_an_index_and_a_projection_disagree) {
  const Index by_node = cache.add_index(nodes_of);
  const auto nodes = cache.project(node_of);
  const std::jthread reader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      for (const auto& node : nodes.by_index(by_node, "n0")) ASSERT_EQ(*node, "n0");
      std::this_thread::yield();
    }
  });
  for (int version = 2; version < 500; ++version) {
    server.put(pod(std::to_string(version % 7), version, "n" + std::to_string(version % 2)));
  }
}

TEST_F(SyncedCache, a_handler_runs_only_after_the_store_and_projections_show_its_event) {
  const auto version_of = [](const Pod& p) { return std::stoi(std::string(p.resource_version())); };
  const auto versions = cache.project(version_of);
  int checked = 0;
  const Subscription subscription = cache.subscribe({.updated = [&](const Pod&, const Pod& after) {
    EXPECT_GE(*versions.get(after.key()), version_of(after));
    EXPECT_GE(version_of(cache.get(after.key())), version_of(after));
    EXPECT_GE(std::stoi(cache.resource_version()), version_of(after));
    ++checked;
  }});
  for (int version = 2; version < 300; ++version) server.put(pod("a", version));
  subscription.wait_caught_up();
  EXPECT_GT(checked, 0);
}

TEST_F(SyncedCache, a_late_handler_gets_what_is_there_and_a_deletion_has_the_final_state) {
  server.put(pod("a", 2));
  test::Journal journal(cache);
  server.put(pod("a", 3));
  server.remove(pod("a", 4));
  EXPECT_THAT(journal.take(), ElementsAre("+a@2", "a@2>3", "-a@4"));
}

TEST_F(SyncedCache, user_code_that_throws_costs_only_its_own_result) {
  const auto fussy = [](const Pod& object) {
    if (object.name() == "bad") throw std::runtime_error("no");
    return Names{"all"};
  };
  const Index index = cache.add_index(fussy);
  const auto projection = cache.project(fussy);
  Names handled;
  const Subscription subscription = cache.subscribe({.added = [&](const Pod& object) {
    fussy(object);
    handled.emplace_back(object.name());
  }});
  server.put(pod("bad", 2));
  server.put(pod("good", 3));
  subscription.wait_caught_up();
  EXPECT_EQ(cache.size(), 2);
  EXPECT_THAT(names_of(cache.by_index(index, "all")), ElementsAre("good"));
  EXPECT_EQ(projection.list().size(), 1);
  EXPECT_THAT(handled, ElementsAre("good"));
}

TEST_F(SyncedCache, a_stuck_handler_stalls_nothing_and_later_gets_a_consistent_history) {
  constexpr int names = 6;
  std::mt19937 random(3);
  std::map<std::string, std::string> handled;  // UID by name.
  std::mutex gate;
  const Subscription stuck =
      cache.subscribe({.added =
                           [&](const Pod& object) {
                             const std::lock_guard pass(gate);
                             EXPECT_TRUE(handled.emplace(object.name(), object.uid()).second);
                           },
                       .updated =
                           [&](const Pod& before, const Pod& after) {
                             const std::lock_guard pass(gate);
                             EXPECT_EQ(before.uid(), after.uid());
                             EXPECT_EQ(handled[std::string(after.name())], after.uid());
                           },
                       .deleted =
                           [&](const Pod& object) {
                             const std::lock_guard pass(gate);
                             EXPECT_EQ(handled[std::string(object.name())], object.uid());
                             handled.erase(std::string(object.name()));
                           }});

  std::map<std::string, std::string> truth;
  int version = 1;
  for (int round = 0; round < 20; ++round) {
    std::unique_lock closed(gate);
    for (int event = 0; event < 60; ++event) {
      const std::string name = std::to_string(random() % names);
      const auto action = random() % 3;
      ++version;
      if (action == 0 || !truth.contains(name)) truth[name] = std::to_string(version);
      server.put(pod(name, version, "", truth[name]));
      if (action == 1) server.remove(pod(name, ++version, "", truth.extract(name).mapped()));
      // Names that come and go unseen must leave nothing behind.
      server.put(pod("brief" + std::to_string(version), version));
      server.remove(pod("brief" + std::to_string(version), version));
      ASSERT_LE(stuck.backlog(), backlog + names + 1);
    }
    closed.unlock();
    stuck.wait_caught_up();
    ASSERT_EQ(handled, truth);
  }
}

TEST(CacheLifetime, projections_and_subscriptions_may_outlive_their_cache) {
  test::ScriptedSource server;
  auto cache = std::make_unique<Cache<Pod>>(server.source(), Pod::resource(), CacheOptions{});
  const auto nodes = cache->project(node_of);
  test::Journal journal(*cache);
  server.put(pod("a", 1, "n1"));
  cache.reset();
  EXPECT_THAT(nodes.get({"default", "a"}), Pointee(std::string("n1")));
  EXPECT_THAT(journal.take(), ElementsAre("+a@1"));
}

}  // namespace
}  // namespace keelson
