// The watcher's state machine, under faults that a real server can't be asked for.

#include <future>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "scripted_source.h"
#include "support/eventually.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;
using test::pod;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Failure refusal(Code code, int status) {
  return fail({.code = code, .message = "the server said no", .status = status});
}

class Watcher : public testing::Test {
 protected:
  void decline_stream() {
    ASSERT_EQ(server.request(), "stream");
    server.end(refusal(Code::unavailable, 500));
    ASSERT_EQ(server.request(), "list");
  }

  void list(const std::vector<Object>& objects, const std::string& version) {
    decline_stream();
    for (const Object& object : objects) server.put(object);
    server.end(version);
    ASSERT_EQ(server.request(), "watch " + version);
  }

  void expect_pause(Duration pause) {
    ASSERT_TRUE(clock.await_sleepers());
    clock.advance(pause - 1ms);
    ASSERT_TRUE(clock.await_sleepers());
    EXPECT_FALSE(server.has_request());
    clock.advance(1ms);
  }

  ManualClock clock;
  test::ScriptedSource server;
  Cache<core::v1::Pod> cache{
      server.source(), core::v1::Pod::resource(), {.backoff = {1s, 4s, 0}, .clock = &clock}};
  test::Journal journal{cache};
};

TEST_F(Watcher, a_streaming_list_syncs_at_its_bookmark_and_carries_on_as_the_watch) {
  ASSERT_EQ(server.request(), "stream");
  server.put(pod("a", 1));
  server.send({EventType::bookmark, pod("", 4)});
  EXPECT_FALSE(cache.synced());
  EXPECT_EQ(cache.resource_version(), "");
  server.send({EventType::bookmark, pod("", 5), true});
  EXPECT_TRUE(cache.synced());
  EXPECT_EQ(cache.resource_version(), "5");

  clock.advance(1min);
  server.put(pod("a", 6));
  server.end();
  EXPECT_EQ(server.request(), "watch 6");
  EXPECT_THAT(journal.take(), ElementsAre("+a@1", "a@1>6"));
}

TEST_F(Watcher, what_only_a_broken_stream_held_is_deleted_by_the_list) {
  server.put(pod("ghost", 1));
  list({pod("a", 2)}, "3");
  EXPECT_THAT(journal.take(), ElementsAre("+ghost@1", "+a@2", "-ghost@1"));
  EXPECT_EQ(cache.stats().failures, 0);
}

TEST_F(Watcher, a_stream_that_never_marks_its_end_gives_way_to_a_list) {
  server.put(pod("a", 1));
  for (int tick = 0; tick < 2; ++tick) {
    ASSERT_TRUE(clock.await_sleepers());
    clock.advance(10s);
  }
  EXPECT_TRUE(test::eventually([&] { return server.request() == "list"; }));
}

TEST_F(Watcher, a_list_is_stored_as_it_arrives_and_synced_only_at_its_end) {
  decline_stream();
  server.put(pod("a", 1));
  EXPECT_EQ(cache.size(), 1);
  EXPECT_FALSE(cache.synced());
  server.end("2");
  EXPECT_TRUE(cache.wait_synced());
}

TEST_F(Watcher, relist_reports_only_differences_and_deletes_what_vanished) {
  list({pod("changed", 1), pod("gone", 2), pod("reborn", 3), pod("same", 4)}, "5");
  journal.take();
  server.end(refusal(Code::expired, 410));
  list({pod("changed", 6), pod("new", 7), pod("reborn", 8, "", "other"), pod("same", 4)}, "9");
  EXPECT_THAT(journal.take(),
              ElementsAre("changed@1>6", "+new@7", "-reborn@3", "+reborn@8", "-gone@2"));
}

TEST_F(Watcher, a_relist_that_fails_half_way_deletes_nothing) {
  list({pod("a", 1), pod("b", 2)}, "3");
  journal.take();
  server.end(refusal(Code::expired, 410));
  decline_stream();
  server.put(pod("a", 1));
  server.end(refusal(Code::expired, 410));
  expect_pause(2s);
  EXPECT_THAT(journal.take(), IsEmpty());
  EXPECT_EQ(cache.resource_version(), "3");

  list({pod("b", 2)}, "4");
  EXPECT_THAT(journal.take(), ElementsAre("-a@1"));
}

TEST_F(Watcher, a_lost_connection_resumes_from_the_last_bookmark) {
  list({pod("a", 1)}, "2");
  server.send({EventType::bookmark, pod("", 9)});
  server.end(fail(Code::unavailable, "connection reset"));
  expect_pause(1s);
  EXPECT_EQ(server.request(), "watch 9");
  EXPECT_EQ(cache.last_error()->message, "connection reset");
  server.send({.type = EventType::bookmark});
  EXPECT_FALSE(cache.last_error());
  EXPECT_EQ(cache.stats().lists, 1);
}

TEST_F(Watcher, silence_after_an_outage_leads_to_a_list_and_other_silence_does_not) {
  list({}, "9");
  clock.advance(5min);
  server.end();
  ASSERT_EQ(server.request(), "watch 9");
  server.end(fail(Code::unavailable, "connection refused"));
  expect_pause(1s);
  ASSERT_EQ(server.request(), "watch 9");
  clock.advance(70s);
  server.end();
  EXPECT_EQ(server.request(), "stream");
}

TEST_F(Watcher, a_watch_that_keeps_closing_at_once_backs_off_up_to_the_limit) {
  list({}, "1");
  for (const auto pause : {1s, 2s, 4s, 4s}) {
    server.end();
    expect_pause(pause);
    ASSERT_EQ(server.request(), "watch 1");
  }
  server.put(pod("a", 2));
  server.end(refusal(Code::too_many_requests, 429));
  expect_pause(1s);
  EXPECT_EQ(server.request(), "watch 2");
}

TEST_F(Watcher, a_watch_that_always_expires_does_not_list_in_a_tight_loop) {
  list({}, "1");
  server.end(refusal(Code::expired, 410));
  list({}, "2");
  server.end(refusal(Code::expired, 410));
  expect_pause(2s);
  EXPECT_EQ(server.request(), "stream");
}

TEST_F(Watcher, a_watch_that_has_expired_in_an_outage_lists_at_once_but_only_once) {
  list({}, "1");
  for (const auto pause : {1s, 2s, 4s}) {
    server.end(fail(Code::unavailable, "connection refused"));
    expect_pause(pause);
    ASSERT_EQ(server.request(), "watch 1");
  }
  server.end(refusal(Code::expired, 410));
  list({}, "2");
  server.end(refusal(Code::expired, 410));
  expect_pause(2s);
  EXPECT_EQ(server.request(), "stream");
}

TEST_F(Watcher, an_event_that_cannot_be_decoded_leads_to_a_list) {
  list({}, "1");
  server.end(fail(Code::malformed, "damaged"));
  expect_pause(1s);
  EXPECT_EQ(server.request(), "stream");
}

TEST_F(Watcher, a_refusal_ends_the_wait_once_and_the_cache_keeps_trying) {
  decline_stream();
  server.end(refusal(Code::forbidden, 403));
  EXPECT_TRUE(failed_with(cache.wait_synced(), Code::forbidden));
  EXPECT_TRUE(failed_with(cache.wait_synced({}, 0s), Code::timeout));
  expect_pause(1s);
  list({}, "1");
  EXPECT_TRUE(cache.wait_synced());
  EXPECT_FALSE(cache.last_error());
}

TEST_F(Watcher, an_outage_is_waited_out_and_named_by_the_timeout) {
  decline_stream();
  server.end(fail(Code::unavailable, "connection refused"));
  ASSERT_TRUE(clock.await_sleepers());
  auto waiting = std::async(std::launch::async, [&] { return cache.wait_synced({}, 500ms); });
  ASSERT_TRUE(clock.await_sleepers(2));
  clock.advance(500ms);
  const Error error = waiting.get().error();
  EXPECT_EQ(error.code, Code::timeout);
  EXPECT_THAT(error.text(), HasSubstr("pods"));
  EXPECT_THAT(error.text(), HasSubstr("connection refused"));
}

TEST_F(Watcher, a_stop_ends_the_wait) {
  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(failed_with(cache.wait_synced(stop.get_token()), Code::cancelled));
}

}  // namespace
}  // namespace keelson
