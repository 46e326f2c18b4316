#include "rollout/data/prober.h"

#include <atomic>
#include <mutex>
#include <thread>

#include <gmock/gmock.h>

#include <keelson/net/http_server.h>

#include "rollout/data/diagnosis.h"
#include "rollout/facts.h"
#include "samples.h"
#include "support/eventually.h"

namespace keelson::rollout {
namespace {

using namespace std::chrono_literals;
using test::consistently;
using test::eventually;
using testing::HasSubstr;

// The clock stands still, so a check that is repeated was hurried by something.
class Probing : public testing::Test {
 protected:
  Probing() {
    prober->on_answer([this](const CheckPlan&, bool, Duration) { ++answers; });
    thread = std::jthread([this](const std::stop_token& stop) { EXPECT_TRUE(prober->run(stop)); });
  }

  static PodFacts ready_pod(const std::string& name) {
    PodFacts facts;
    facts.key = {"ns", name};
    facts.uid = facts.worker = name;
    facts.template_id = "v1";
    facts.ip = "127.0.0.1";
    facts.containers_ready = true;
    return facts;
  }

  net::ServerResponse serve(const net::ServerRequest& request) {
    std::unique_lock lock(mutex);
    last = request;
    net::ServerResponse answer = response;
    const int number = ++requests;
    lock.unlock();
    while (number > released && Clock::system().sleep_for(2ms, request.stop)) {
    }
    return answer;
  }

  void answer_with(net::ServerResponse answer) {
    const std::scoped_lock lock(mutex);
    response = std::move(answer);
  }
  net::ServerRequest last_request() {
    const std::scoped_lock lock(mutex);
    return last;
  }
  Health health() { return checkups.of(plan, pod, true); }
  bool comes_to_pass() {
    return eventually([&] { return health().passes(); });
  }

  std::mutex mutex;
  net::ServerRequest last;
  net::ServerResponse response{.body = R"({"signature": "model-41"})"};
  std::atomic<int> requests = 0;
  std::atomic<int> released = 1'000'000;  // Later requests are held.
  std::atomic<int> answers = 0;
  std::atomic<int> changes = 0;
  std::atomic<bool> leading = true;
  net::HttpServer server = test::must(
      net::HttpServer::start({}, [this](const auto& request) { return serve(request); }));
  Json fields = sample_plan("AdvanceLv7Health", server.port());
  std::shared_ptr<const CheckPlan> plan = check_plan_for(fields);
  PodFacts pod = ready_pod("w");

  ManualClock clock;
  std::shared_ptr<Prober> prober = std::make_shared<Prober>(ProberOptions{
      .max_in_flight = 4, .clock = &clock, .may_send = [this] { return leading.load(); }});
  Checkups checkups{prober, [this] { ++changes; }};
  std::jthread thread;
};

TEST_F(Probing, a_verdict_calls_back_once_and_is_checked_again_each_period) {
  EXPECT_EQ(prober->last(pod), std::nullopt);
  ASSERT_TRUE(comes_to_pass());
  EXPECT_TRUE(prober->last(pod)->passes());
  const net::ServerRequest request = last_request();
  EXPECT_EQ(request.method + " " + request.path, "POST /target");
  EXPECT_EQ(net::find_header(request.headers, "content-type"), "application/x-www-form-urlencoded");

  for (int period = 1; period <= 2; ++period) {
    ASSERT_TRUE(clock.await_sleepers());
    EXPECT_EQ(requests, period);
    clock.advance(5s);
    ASSERT_TRUE(eventually([&] { return answers == period + 1; }));
  }
  EXPECT_EQ(changes, 1);
}

TEST_F(Probing, a_new_payload_goes_out_at_once_and_keeps_the_verdict) {
  ASSERT_TRUE(comes_to_pass());
  fields["customInfo"] = "news";
  plan = check_plan_for(fields);
  EXPECT_TRUE(health().passes());
  ASSERT_TRUE(eventually([&] { return requests == 2; }));
  EXPECT_THAT(last_request().body, HasSubstr(R"("customInfo":"news")"));
}

TEST_F(Probing, a_new_run_template_or_checker_makes_the_pod_unknown) {
  ASSERT_TRUE(comes_to_pass());
  pod.run = 2;
  EXPECT_EQ(prober->last(pod)->state, Health::State::unknown);
  EXPECT_EQ(health().state, Health::State::unknown);
  ASSERT_TRUE(comes_to_pass());
  pod.template_id = "v2";
  EXPECT_EQ(health().state, Health::State::unknown);
  ASSERT_TRUE(comes_to_pass());
  plan = check_plan_for(sample_plan("Lv7Health", server.port()));
  EXPECT_EQ(health().state, Health::State::unknown);
  ASSERT_TRUE(comes_to_pass());
  EXPECT_EQ(last_request().method, "GET");
}

TEST_F(Probing, a_late_answer_to_an_earlier_request_never_counts) {
  released = 0;
  health();
  ASSERT_TRUE(eventually([&] { return requests == 1; }));
  pod.run = 2;
  health();
  released = 1;
  ASSERT_TRUE(eventually([&] { return requests == 2; }));
  EXPECT_EQ(health().state, Health::State::unknown);
  released = 2;
  EXPECT_TRUE(comes_to_pass());
}

TEST_F(Probing, nothing_is_sent_to_a_pod_that_is_not_ready_for_it_or_by_a_former_leader) {
  checkups.of(plan, ready_pod("restarting"), false);
  PodFacts unready = ready_pod("unready");
  unready.containers_ready = false;
  checkups.of(plan, unready, true);
  PodFacts leaving = ready_pod("leaving");
  leaving.terminating = true;
  checkups.of(plan, leaving, true);
  ASSERT_TRUE(comes_to_pass());
  ASSERT_TRUE(clock.await_sleepers());

  leading = false;
  clock.advance(1min);
  EXPECT_TRUE(consistently([&] { return requests == 1; }, 200ms));
}

TEST_F(Probing, checks_end_with_the_pod_and_with_their_owner) {
  const PodFacts other = ready_pod("other");
  checkups.of(plan, other, true);
  checkups.begin();
  ASSERT_TRUE(comes_to_pass());
  ASSERT_TRUE(eventually([&] { return answers == 2; }));
  checkups.end();
  EXPECT_EQ(prober->last(other), std::nullopt);
  EXPECT_NE(prober->last(pod), std::nullopt);

  checkups = {};
  EXPECT_EQ(prober->last(pod), std::nullopt);
  clock.advance(1min);
  EXPECT_TRUE(consistently([&] { return requests == 2; }, 200ms));
}

TEST_F(Probing, requests_in_flight_are_bounded_and_failing_pods_get_only_half) {
  answer_with({.status = 500});
  for (int i = 0; i < 10; ++i) checkups.of(plan, ready_pod(std::to_string(i)), true);
  ASSERT_TRUE(eventually([&] { return changes == 10; }));
  ASSERT_TRUE(clock.await_sleepers());
  released = 10;
  clock.advance(5s);
  ASSERT_TRUE(eventually([&] { return requests >= 12; }));
  EXPECT_TRUE(consistently([&] { return requests == 12; }, 200ms));

  for (int i = 10; i < 20; ++i) checkups.of(plan, ready_pod(std::to_string(i)), true);
  ASSERT_TRUE(eventually([&] { return requests >= 14; }));
  EXPECT_TRUE(consistently([&] { return requests == 14; }, 200ms));
}

TEST_F(Probing, a_redirect_or_an_oversized_reply_is_a_failure) {
  answer_with({.status = 302, .headers = {{"Location", server.url() + "/elsewhere"}}});
  ASSERT_TRUE(eventually([&] { return !health().problem.empty(); }));
  EXPECT_THAT(health().problem, HasSubstr("status 302"));
  EXPECT_EQ(requests, 1);

  answer_with({.body = R"({"signature": "model-41"})" + std::string(max_check_reply_bytes, ' ')});
  pod.run = 2;
  ASSERT_TRUE(eventually([&] { return !health().problem.empty(); }));
  EXPECT_THAT(health().problem, HasSubstr("longer than"));
}

}  // namespace
}  // namespace keelson::rollout
