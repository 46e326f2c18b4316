// The jobs' observers, each shown a breach of every guarantee.

#include <gmock/gmock.h>

#include "edge_ledger.h"
#include "etcd_ledger.h"
#include "image_ledger.h"
#include "scheduler_ledger.h"

namespace keelson::badday::ledgers_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Trail trail_of(const std::string& name, const Lines& states) {
  Trail trail;
  for (const std::string& state : states) trail.note(name, state);
  return trail;
}

TEST(ImageLedger, a_pod_restarts_only_for_an_image_and_goes_back_only_once_overtaken) {
  ImageLedger ledger;
  ledger.released(3);
  ledger.changed("a", 1, 0);
  ledger.changed("a", 2, 1);
  ledger.changed("a", 1, 2);
  ledger.changed("a", 2, 3);
  EXPECT_THAT(ledger.breaches(), IsEmpty());

  ledger.changed("a", 1, 4);
  ledger.changed("b", 3, 0);
  ledger.changed("b", 2, 1);
  ledger.changed("c", 3, 1);
  EXPECT_THAT(ledger.breaches(), ElementsAre(HasSubstr("a went back from release 2 to 1"),
                                             HasSubstr("b went back from release 3 to 2"),
                                             HasSubstr("c was restarted more often")));
}

TEST(Trail, may_skip_states_but_not_go_back_or_invent_one) {
  const Trail truth = trail_of("a", {"1", "2", "", "3"});
  const auto judged = [&](const Lines& states) {
    return trail_of("a", states).departures_from(truth, "x");
  };
  EXPECT_THAT(judged({"", "1", "1", "3"}), IsEmpty());
  EXPECT_THAT(judged({"1", "", "3"}), IsEmpty());
  EXPECT_THAT(judged({"2", "1"}), ElementsAre("x: a went from 2 to 1, a step back in time"));
  EXPECT_THAT(judged({"1", "", "2"}), ElementsAre(HasSubstr("from nothing to 2, a step back")));
  EXPECT_THAT(judged({"3", ""}), ElementsAre(HasSubstr("from 3 to nothing")));
  EXPECT_THAT(judged({"4"}), ElementsAre(HasSubstr("never happened")));
}

struct EtcdObserver : testing::Test {
  EtcdObserver() {
    ledger.resized(3);
    for (int ordinal = 0; ordinal < 3; ++ordinal) start(ordinal);
  }
  void start(int ordinal, bool ready = true, bool voting = true) {
    pods[ordinal] = {ordinal, std::to_string(++started), voting, ready};
    ledger.changed(pods[ordinal]);
  }
  void remove(int ordinal) {
    pods[ordinal].deleted = true;
    ledger.changed(pods[ordinal]);
  }

  EtcdLedger ledger;
  std::map<int, MemberPod> pods;
  int started = 0;
};

TEST_F(EtcdObserver, accepts_a_roll_a_growth_and_a_shrinkage) {
  for (int ordinal = 0; ordinal < 3; ++ordinal) {
    remove(ordinal);
    start(ordinal);
  }
  ledger.resized(4);
  start(3);
  ledger.resized(3);
  remove(3);
  ledger.claim_deleted(3);
  remove(0);
  EXPECT_THAT(ledger.breaches(), IsEmpty());
}

TEST_F(EtcdObserver, catches_a_roll_that_does_not_wait_for_the_last_member) {
  start(3, true, false);  // A learner is no help.
  remove(0);
  start(0, false);
  remove(1);
  EXPECT_THAT(ledger.breaches(), ElementsAre(HasSubstr("took the quorum away: 1 of 3")));
}

TEST_F(EtcdObserver, catches_a_deleted_volume_and_a_second_founding) {
  for (const std::uint64_t id : {7U, 7U, 8U, 8U}) ledger.answered_as(id);
  ledger.claim_deleted(1);
  EXPECT_THAT(ledger.breaches(),
              ElementsAre("the cluster ID changed to 8", HasSubstr("volume of member 1")));
}

struct EdgeObserver : testing::Test {
  EdgeObserver() {
    for (const auto& [name, object] : held) {
      truth.note(name, "0");
      truth.note(name, object.state);
    }
    ledger.look(held);
  }
  Lines after_a_look() {
    ledger.look(held);
    return ledger.breaches(truth);
  }

  EdgeObjects held{{"pods/web", {"1", "uid", "shop", {"secrets/key"}}},
                   {"secrets/key", {"1", "", "shop"}},
                   {"services/cart", {"1"}}};
  Trail truth;
  EdgeLedger ledger{"shop"};
};

TEST_F(EdgeObserver, lets_a_pod_go_that_was_deleted_and_catches_its_return) {
  const EdgeObjects before = held;
  ledger.doom("uid");
  truth.note("pods/web", "");
  held.erase("secrets/key");
  EXPECT_THAT(after_a_look(), IsEmpty());
  held.erase("pods/web");
  EXPECT_THAT(after_a_look(), IsEmpty());
  held = before;
  EXPECT_THAT(after_a_look(), ElementsAre(HasSubstr("pods/web went from nothing to 1")));
}

TEST_F(EdgeObserver, catches_a_partial_list) {
  held.erase("pods/web");
  EXPECT_THAT(after_a_look(), testing::Contains("shop got a list without its running pods/web"));
}

TEST_F(EdgeObserver, catches_a_pod_without_its_secret) {
  held.erase("secrets/key");
  EXPECT_THAT(after_a_look(), ElementsAre("shop got pods/web without secrets/key"));
}

TEST_F(EdgeObserver, catches_another_nodes_secret) {
  truth.note("secrets/theirs", "1");
  held["secrets/theirs"] = {"1", "", "ship"};
  EXPECT_THAT(after_a_look(), ElementsAre(HasSubstr("secrets/theirs, which is another node's")));
}

TEST_F(EdgeObserver, catches_an_old_service) {
  held["services/cart"].state = "0";
  EXPECT_THAT(after_a_look(), ElementsAre(HasSubstr("a step back in time")));
}

TEST_F(EdgeObserver, says_how_the_two_sides_differ) {
  EdgeObjects cluster = held;
  cluster["pods/elsewhere"] = {"1", "other", "ship"};
  EXPECT_THAT(ledger.pending(cluster), IsEmpty());
  cluster.erase("pods/web");
  cluster["services/cart"].state = "2";
  EXPECT_THAT(ledger.pending(cluster),
              ElementsAre("shop has services/cart at 1, not at 2", "shop still has pods/web",
                          "shop still has secrets/key"));
}

TEST(SchedulerObserver, catches_a_missed_change_and_a_repeated_one) {
  const Trail truth = trail_of("a", {"1", "2"});
  const States now = truth.present();
  SchedulerLedger ledger("k8s");
  ledger.watched("ADDED", "a", "1");
  EXPECT_THAT(ledger.pending(now), ElementsAre("k8s's watch has a at 1, not at 2"));
  ledger.watched("MODIFIED", "a", "2");
  EXPECT_THAT(ledger.pending(now), IsEmpty());
  EXPECT_THAT(ledger.breaches(truth, now), IsEmpty());
  ledger.watched("MODIFIED", "a", "2");
  ledger.watched("ADDED", "a", "2");
  ledger.watched("DELETED", "b", "1");
  EXPECT_THAT(ledger.breaches(truth, now),
              ElementsAre(HasSubstr("told MODIFIED of a"), HasSubstr("told ADDED of a"),
                          HasSubstr("told DELETED of b")));
}

TEST(SchedulerObserver, catches_an_acknowledged_apply_that_is_not_there) {
  SchedulerLedger ledger("k8s");
  ledger.applied("a", "2");
  const Trail past = trail_of("a", {"1", "2", "3", ""});
  EXPECT_THAT(ledger.breaches(past, {{"a", "3"}}), IsEmpty()) << "its answer may have been lost";
  EXPECT_THAT(ledger.breaches(past, {{"a", "1"}}), ElementsAre(HasSubstr("a step back")));
  EXPECT_THAT(ledger.breaches(past, {}), ElementsAre(HasSubstr("has lost a")));
  ledger.doom("a");
  EXPECT_THAT(ledger.breaches(past, {}), IsEmpty());
}

}  // namespace
}  // namespace keelson::badday::ledgers_test
