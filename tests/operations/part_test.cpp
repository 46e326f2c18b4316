#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include <keelson/api/core/v1.h>
#include <keelson/runtime/manager.h>
#include <keelson/runtime/owners.h>

#include "setting.h"

namespace keelson::operations {
namespace {

using core::v1::ConfigMap;
using core::v1::Secret;

Selector selector_of(std::string_view text) { return test::must(Selector::parse(text)); }

std::string lease_of(Words namespaces, std::string_view selector = {}) {
  return lease_of_part("keelson", std::move(namespaces), selector_of(selector)).text();
}

TEST(LeaseOfPart, is_the_same_for_one_part_however_it_is_spelt_and_in_every_release) {
  EXPECT_EQ(lease_of({}), "kube-system/keelson");
  EXPECT_EQ(lease_of({"a", "a"}), "a/keelson");
  EXPECT_EQ(lease_of({"b", "a"}, "x=1,y in (3,2),y"),
            lease_of({"a", "b"}, "y,y in (2,3), x in (1)"));
  EXPECT_EQ(lease_of({"a", "b"}, "team!=search"), "a/keelson-t2d4tc722j");
}

TEST(LeaseOfPart, differs_between_parts) {
  std::set<std::string> leases;
  for (const Words& namespaces : {Words(), {"a"}, {"b"}, {"a", "b"}, {"a", "c"}}) {
    for (const char* selector :
         {"", "x", "!x", "x=", "x=1", "x!=1", "x=2", "x=1,y", "x in (1,2)"}) {
      EXPECT_TRUE(leases.insert(lease_of(namespaces, selector)).second) << selector;
    }
  }
}

class Split : public test::ClusterTest {
 protected:
  Object create(const Resource& resource, std::string_view text, const Object& owner = {}) const {
    Json object = yaml(text);
    if (owner) test::must(set_controller(object, owner));
    return test::must(test::client().api(resource, ns()).create(object));
  }

  void move_to(const Resource& resource, const std::string& name, const std::string& team) const {
    test::must(test::client().send(Write::patch(
        resource, {ns(), name}, Patch::merge(yaml("metadata: {labels: {team: " + team + "}}")))));
  }
};

TEST_F(Split, a_child_moves_with_its_parent_whatever_its_labels_and_the_predicate_say) {
  const Object parent = create(ConfigMap::resource(), "metadata: {name: p, labels: {team: b}}");
  create(Secret::resource(), "metadata: {name: child, labels: {team: a}}", parent);
  Manager manager(test::client().with_own_hooks(), {.ns = ns(), .selector = selector_of("team=a")});
  manager.part().inherit(manager.cache<Secret>(), manager.cache<ConfigMap>());
  std::atomic<int> here = 0;
  std::atomic<int> away = 0;
  const auto counting = [](std::atomic<int>& count) {
    return [&count](const Key& /*key*/, const std::stop_token& /*stop*/) {
      ++count;
      return Next::done();
    };
  };
  manager.controller("children")
      .reconciles<Secret>([](const Secret& before, const Secret& /*after*/) { return !before; })
      .elsewhere(counting(away))
      .run(counting(here));
  const std::jthread running([&](std::stop_token stop) { std::ignore = manager.run(stop); });
  ASSERT_TRUE(test::eventually([&] { return away > 0; }));
  EXPECT_EQ(here, 0);

  move_to(ConfigMap::resource(), "p", "a");
  ASSERT_TRUE(test::eventually([&] { return here > 0; }));
  away = 0;
  move_to(ConfigMap::resource(), "p", "b");
  ASSERT_TRUE(test::eventually([&] { return away > 0; }));
  EXPECT_TRUE(manager.cache<ConfigMap>().contains(parent.key()));

  // Without a parent, its own labels count.
  here = 0;
  test::must(test::client().send(Write::remove(ConfigMap::resource(), parent.key())));
  EXPECT_TRUE(test::eventually([&] { return here > 0; }));
}

TEST_F(Split, a_parent_that_its_cache_lacks_is_asked_for) {
  const Object parent = create(ConfigMap::resource(), "metadata: {name: p, labels: {team: b}}");
  const Object child = create(Secret::resource(), "metadata: {name: child}", parent);
  Cache<Secret> children(test::client(), {.ns = ns()});
  Cache<ConfigMap> lagging(test::client(), {.ns = ns(), .label_selector = "never"});
  Part rest(test::client(), selector_of("team!=b"));
  rest.inherit(children, lagging);
  EXPECT_TRUE(rest.seems_to_have(child));
  EXPECT_FALSE(test::must(rest.has(child)));
}

TEST_F(Split, any_part_finishes_deleting_a_child_whose_parent_has_gone) {
  const Object parent = create(ConfigMap::resource(), "metadata: {name: p, labels: {team: b}}");
  const Key key =
      create(Secret::resource(), "metadata: {name: child, finalizers: [example.com/hold]}", parent)
          .key();
  test::must(test::client().send(Write::remove(Secret::resource(), key)));
  const Object child = test::must(test::client().get(Secret::resource(), key));
  Cache<Secret> children(test::client(), {.ns = ns()});
  Cache<ConfigMap> lagging(test::client(), {.ns = ns(), .label_selector = "never"});
  Part other(test::client(), selector_of("team=a"));
  other.inherit(children, lagging);
  EXPECT_FALSE(test::must(other.has(child)));
  test::must(test::client().send(Write::remove(ConfigMap::resource(), parent.key())));
  EXPECT_TRUE(test::must(other.has(child)));
}

TEST_F(Split, a_cache_knows_how_far_it_is_in_each_namespace) {
  Cache<Secret> cache(test::client(), {.ns = ns(), .namespaces = {test::fresh_namespace()}});
  test::must(cache.wait_synced());
  const Object secret = create(Secret::resource(), "metadata: {name: s}");
  ASSERT_TRUE(test::eventually([&] { return cache.contains(secret.key()); }));
  EXPECT_GE(std::stoll(cache.resource_version(ns())),
            std::stoll(std::string(secret.resource_version())));
}

TEST_F(Split, backups_schedules_and_restores_go_with_their_etcd_cluster) {
  install_kinds();
  const auto kind = [](const std::string& name, const std::string& plural) {
    return Resource{"keelson.dev", "v1alpha1", name, plural};
  };
  const std::vector<Resource> kinds{etcd_clusters, kind("EtcdBackup", "etcdbackups"),
                                    kind("EtcdBackupSchedule", "etcdbackupschedules"),
                                    kind("EtcdRestore", "etcdrestores")};
  for (const std::string name : {"ours", "theirs"}) {
    const auto named = [&](std::string text) {
      for (std::size_t at = text.find('@'); at != std::string::npos; at = text.find('@')) {
        text.replace(at, 1, name);
      }
      return text;
    };
    create(kinds[0],
           named("metadata: {name: @, labels: {team: @}}\nspec: {size: 1, version: 3.4.23}"));
    const std::string start = "metadata: {name: @}\nspec: {cluster: @, ";
    create(kinds[1], named(start + "storage: {volume: {claimName: c}}}"));
    create(kinds[2], named(start + "storage: {volume: {claimName: c}}, schedule: '0 0 1 1 *'}"));
    create(kinds[3], named(start + "from: {backup: @}}"));
  }
  const auto answered = [&](const std::string& name) {
    return std::ranges::count_if(kinds, [&](const Resource& resource) {
      return test::must(test::must(test::client().get(resource, {ns(), name})).json())
          .contains("status");
    });
  };
  const auto start_part = [&](const char* selector) {
    return test::must(Process::start(
        test::program("keelson", {"run", "--controllers", "etcd", "-n", ns(), "-l", selector})));
  };

  const Process rest = start_part("team!=theirs");
  const Process third = start_part("team=third");
  ASSERT_TRUE(test::eventually([&] { return answered("ours") == 4; }));
  const Resource& leases = *find_builtin_resource("coordination.k8s.io/v1", "Lease");
  EXPECT_TRUE(test::eventually(
      [&] { return test::must(test::client().list(leases, ns())).items.size() == 2; }));
  EXPECT_EQ(answered("theirs"), 0);
  move_to(etcd_clusters, "theirs", "ours");
  EXPECT_TRUE(test::eventually([&] { return answered("theirs") == 4; }));
}

}  // namespace
}  // namespace keelson::operations
