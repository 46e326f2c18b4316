#include <thread>

#include <keelson/client/field_selector.h>
#include <keelson/client/wait.h>
#include <keelson/core/backoff.h>
#include <keelson/core/clock.h>

#include "attempts.h"

namespace keelson::detail {
namespace {

using namespace std::chrono_literals;

bool may_pass(const Error& error) {
  return error.code == Code::unavailable || error.code == Code::timeout ||
         error.code == Code::expired || error.code == Code::too_many_requests;
}

class ObjectWait {
 public:
  ObjectWait(Api<Object> api, std::string_view name, std::function<bool(const Object&)> done)
      : api_(std::move(api)),
        selector_(field_equals("metadata.name", name)),
        done_(std::move(done)) {}

  /// One list and, if asked, one watch. Says whether the wait is over.
  Result<bool> look(bool and_watch, const std::stop_token& stop) {
    const List<> found = KEELSON_TRY(api_.list({.field_selector = selector_}, stop));
    if (see(found.items.empty() ? Object() : found.items.front())) return true;
    if (!and_watch) return false;
    auto watch = KEELSON_TRY(api_.watch(
        {.field_selector = selector_, .resource_version = found.resource_version}, stop));
    while (const auto event = KEELSON_TRY(watch.next(stop))) {
      if (event->type == EventType::bookmark) continue;
      if (see(event->type == EventType::deleted ? Object() : event->object)) return true;
    }
    return false;
  }

  void note(const Error& error) { state_ = error.text(); }
  [[nodiscard]] const Object& last() const { return last_; }
  [[nodiscard]] const std::string& state() const { return state_; }

 private:
  bool see(Object object) {
    last_ = std::move(object);
    state_ = last_ ? "the object exists, but not as awaited" : "there is no such object";
    if (last_.metadata().deletion_timestamp()) {
      state_ = "the object is being deleted";
      if (!last_.metadata().finalizers().empty()) state_ += ", and still has finalizers";
    }
    return done_(last_);
  }

  Api<Object> api_;
  std::string selector_;
  std::function<bool(const Object&)> done_;
  Object last_;
  std::string state_ = "the server has not answered";
};

}  // namespace

Result<Object> wait_for_state(const Client& client, const Resource& resource, const Key& key,
                              const std::function<bool(const Object&)>& done, Duration timeout,
                              std::stop_token stop) {
  // A list takes an empty namespace for all of them, and finds nothing for an impossible name.
  const std::string text = KEELSON_TRY(operation_on("wait for", Scope::object, resource, key)).text;
  stop = Attempts::stop_for(client, stop);
  const bool waits = timeout > 0s;

  std::stop_source over;
  const std::stop_callback on_stop(stop, [&] { over.request_stop(); });
  const std::jthread timer([&](std::stop_token finished) {
    if (waits && Clock::system().sleep_for(timeout, finished)) over.request_stop();
  });

  ObjectWait wait(client.api(resource, key.ns), key.name, done);
  constexpr Backoff pauses{.initial = 100ms, .limit = 5s};
  int failures = 0;
  do {
    const Result<bool> outcome = wait.look(waits, over.get_token());
    if (outcome.value_or(false)) return wait.last();
    if (over.stop_requested()) break;
    if (!outcome) {
      if (!waits || !may_pass(outcome.error())) return fail(outcome.error().during(text));
      wait.note(outcome.error());
    }
    failures = outcome ? 1 : failures + 1;
  } while (waits && Clock::system().sleep_for(pauses.delay(failures), over.get_token()));

  if (stop.stop_requested()) return fail({Code::cancelled, "cancelled", text});
  return fail(
      {Code::timeout, "gave up after " + format_duration(timeout) + ": " + wait.state(), text});
}

Result<> wait_for_deletion(const Client& client, const Resource& resource, const Key& key,
                           std::string_view uid, Duration timeout, std::stop_token stop) {
  std::string awaited(uid);
  const auto gone = [&](const Object& object) {
    if (awaited.empty()) awaited = object.uid();
    return !object || object.uid() != awaited;
  };
  KEELSON_TRY(wait_for_state(client, resource, key, gone, timeout, stop));
  return {};
}

}  // namespace keelson::detail
