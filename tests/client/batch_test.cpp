#include "client/batch.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include <gmock/gmock.h>

#include <keelson/client/write_queue.h>

#include "scripted_server.h"
#include "support/eventually.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;

std::vector<Write> creates(int count, const std::string& ns = "a") {
  std::vector<Write> writes;
  writes.reserve(count);
  for (int i = 0; i < count; ++i) {
    writes.push_back(Write::create(widgets, ns, named(std::to_string(i))));
  }
  return writes;
}

auto count_unsent(const std::vector<Result<Object>>& results) {
  return std::ranges::count_if(results, [](const auto& result) {
    return !result && result.error().reason == reason_not_sent;
  });
}

net::ServerResponse never(const net::ServerRequest& request, std::size_t /*number*/) {
  EXPECT_TRUE(eventually([&] { return request.stop.stop_requested(); }));
  return reply();
}

TEST(Window, doubles_until_the_server_pushes_back_and_then_grows_by_one_a_round) {
  detail::Window window(64, true);
  const auto succeed_for_a_round = [&] {
    for (std::size_t left = window.size(); left > 0; --left) window.succeeded();
    return window.size();
  };
  for (const std::size_t size : {2, 4, 8, 16, 32, 64, 64}) EXPECT_EQ(succeed_for_a_round(), size);
  const std::size_t round = window.round();
  for (int i = 0; i < 64; ++i) window.throttled(round);
  EXPECT_EQ(window.size(), 32);
  succeed_for_a_round();
  EXPECT_EQ(succeed_for_a_round(), 33);
  for (int i = 0; i < 64; ++i) window.throttled(window.round());
  EXPECT_EQ(window.size(), 1);
}

TEST(Batch, reaches_its_concurrency_and_no_more) {
  std::atomic<int> running = 0;
  std::atomic<bool> full = false;
  const ScriptedServer server([&](const net::ServerRequest& request, std::size_t) {
    const int together = ++running;
    EXPECT_LE(together, 8);
    if (together == 8) full = true;
    EXPECT_TRUE(eventually([&] { return full.load(); }));
    --running;
    return reply(request.body);
  });
  const auto results =
      server.client().send_all(creates(200), {.concurrency = 8, .slow_start = false});
  for (int i = 0; i < 200; ++i) EXPECT_EQ(must(results[i]).key().name, std::to_string(i));
}

TEST(WriteQueue, a_slow_write_holds_up_no_later_one_and_each_is_answered_once) {
  std::atomic<bool> released = false;
  const ScriptedServer server([&](const net::ServerRequest& request, std::size_t) {
    if (request.path.find("/slow/") != std::string::npos) {
      EXPECT_TRUE(eventually([&] { return released.load(); }));
    }
    return reply(request.body);
  });
  WriteQueue queue(server.client());
  std::atomic<int> done = 0;
  std::atomic<int> failed = 0;
  const auto count = [&](const WriteQueue::Answer& answer) { ++(answer.result ? done : failed); };
  {
    const std::jthread sender([&](std::stop_token stop) { EXPECT_TRUE(queue.run(stop)); });
    queue.add(creates(1, "slow").front(), count);
    int added = 0;
    for (Write& write : creates(20)) {
      queue.add(std::move(write), count);
      ++added;
      EXPECT_TRUE(eventually([&] { return done == added; }));
    }
    EXPECT_EQ(queue.pending(), 1);
  }
  EXPECT_EQ(failed, 1);
  released = true;
  queue.add(creates(1).front(), [&](const WriteQueue::Answer& answer) {
    EXPECT_EQ(answer.result.error().reason, reason_not_sent);
    ++failed;
  });
  EXPECT_EQ(failed, 2);
  EXPECT_EQ(queue.pending(), 0);
}

TEST(Batch, slow_start_gives_up_on_one_sort_of_write_and_no_other) {
  const ScriptedServer server([](const net::ServerRequest& request, std::size_t) {
    if (request.path.find("/taken/") != std::string::npos) return refusal(409);
    return request.path.find("/full/") != std::string::npos ? refusal(403) : reply();
  });
  std::vector<Write> writes = creates(100, "full");
  for (const char* ns : {"taken", "a"})
    std::ranges::copy(creates(20, ns), std::back_inserter(writes));
  const auto results = server.client().send_all(writes);
  EXPECT_EQ(count_unsent(results), 92);
  EXPECT_TRUE(failed_with(results[99], Code::forbidden));
  EXPECT_TRUE(results.back());
  EXPECT_EQ(count_unsent(server.client().send_all(writes, {.slow_start = false})), 0);
}

TEST(Batch, backs_off_until_a_crowded_server_has_taken_everything) {
  std::atomic<int> running = 0;
  std::atomic<bool> was_crowded = false;
  const ScriptedServer server([&](const net::ServerRequest&, std::size_t) {
    const bool crowded = ++running > 4;
    if (crowded) was_crowded = true;
    // However slowly the first ones come, they make a crowd.
    EXPECT_TRUE(eventually([&] { return was_crowded.load(); }));
    if (!crowded) std::this_thread::sleep_for(2ms);
    --running;
    return crowded ? refusal(429) : reply();
  });
  for (const auto& result :
       server.client().send_all(creates(200), {.concurrency = 64, .slow_start = false})) {
    EXPECT_EQ(error_of(result), "no error");
  }
  EXPECT_GT(server.requests().size(), 200);
  EXPECT_LT(server.requests().size(), 600);
}

TEST(Batch, a_deadline_tells_what_may_have_happened_from_what_has_not) {
  const ScriptedServer server(never);
  const auto results =
      server.client().send_all(creates(50), {.concurrency = 5, .slow_start = false, .timeout = 2s});
  for (const auto& result : results) EXPECT_TRUE(failed_with(result, Code::timeout));
  EXPECT_EQ(count_unsent(results), 45);
}

TEST(Batch, a_stop_token_ends_it_and_a_bad_name_fails_alone) {
  std::stop_source stop;
  const ScriptedServer server([&](const net::ServerRequest& request, std::size_t number) {
    stop.request_stop();
    return never(request, number);
  });
  std::vector<Write> writes = creates(50);
  writes[0] = Write::remove(widgets, {"a", ".."});
  const auto results = server.client().send_all(writes, {}, stop.get_token());
  EXPECT_TRUE(failed_with(results[0], Code::invalid));
  EXPECT_TRUE(failed_with(results[1], Code::cancelled));
  EXPECT_EQ(count_unsent(results), 49);
}

TEST(Batch, by_default_thousands_start_with_one_write_and_grow_to_256_at_once) {
  std::atomic<int> running = 0;
  std::atomic<bool> full = false;
  const ScriptedServer server([&](const net::ServerRequest& request, std::size_t number) {
    const int together = ++running;
    EXPECT_LE(together, 256);
    if (number == 0) {
      EXPECT_TRUE(consistently([&] { return running == 1; }, 100ms));
    }
    if (together == 256) full = true;
    if (number >= 1000) {
      EXPECT_TRUE(eventually([&] { return full.load(); }));
    }
    --running;
    return reply(request.body);
  });
  const auto results = server.client().send_all(creates(3000));
  for (int i = 0; i < 3000; ++i) ASSERT_EQ(must(results[i]).key().name, std::to_string(i));
}

}  // namespace
}  // namespace keelson::test
