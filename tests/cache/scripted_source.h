#pragma once

#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include <keelson/api/core/v1.h>
#include <keelson/cache/cache.h>

namespace keelson::test {

/// A pod in `default`, whose UID is its name unless one is given.
inline Object pod(const std::string& name, int version, const std::string& node = "",
                  const std::string& uid = "") {
  Json json = Json::object({{"apiVersion", "v1"}, {"kind", "Pod"}});
  json["metadata"] = Json::object({{"namespace", "default"},
                                   {"name", name},
                                   {"uid", uid.empty() ? name : uid},
                                   {"resourceVersion", std::to_string(version)}});
  if (!node.empty()) json["metadata"]["labels"]["node"] = json["spec"]["nodeName"] = node;
  return Object::from_json(json).value();
}

/// A source whose every answer the test gives. Each call returns once the informer has dealt with
/// it, so tests needn't poll.
class ScriptedSource {
 public:
  ListWatch source() {
    return {.list =
                [this](const ListWatch::EachItem& each, const std::stop_token& stop) {
                  return serve(
                      "list", [&](const WatchEvent<>& event) { each(event.object); }, stop);
                },
            .watch =
                [this](const WatchOptions& options, const ListWatch::EachEvent& each,
                       const std::stop_token& stop) {
                  const std::string request =
                      options.send_initial_events ? "stream" : "watch " + options.resource_version;
                  return serve(request, each, stop).map([](const std::string&) {});
                }};
  }

  /// Waits for a request to be open: `list`, `stream` or `watch VERSION`.
  std::string request() {
    std::unique_lock lock(mutex_);
    wait(lock, [&] { return !request_.empty(); });
    return request_;
  }
  bool has_request() {
    const std::lock_guard lock(mutex_);
    return !request_.empty();
  }

  void send(WatchEvent<> event) {
    std::unique_lock lock(mutex_);
    event_ = std::move(event);
    changed_.notify_all();
    wait(lock, [&] { return !event_; });
  }
  void put(const Object& object) { send({EventType::modified, object}); }
  void remove(const Object& object) { send({EventType::deleted, object}); }

  /// Ends the open request, with a list's resource version or with a failure.
  void end(Result<std::string> outcome = "") {
    std::unique_lock lock(mutex_);
    outcome_ = std::move(outcome);
    changed_.notify_all();
    wait(lock, [&] { return !outcome_; });
  }

 private:
  void wait(std::unique_lock<std::mutex>& lock, const std::function<bool()>& ready) {
    if (!changed_.wait_for(lock, std::chrono::seconds(30), ready)) {
      throw std::runtime_error("the informer is stuck");
    }
  }

  Result<std::string> serve(const std::string& request, const ListWatch::EachEvent& each,
                            const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    request_ = request;
    changed_.notify_all();
    while (changed_.wait(lock, stop, [&] { return event_ || outcome_; }) && event_) {
      each(*event_);
      event_.reset();
      changed_.notify_all();
    }
    request_.clear();
    changed_.notify_all();
    return std::exchange(outcome_, std::nullopt).value_or(fail(Code::cancelled, "stopped"));
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string request_;
  std::optional<WatchEvent<>> event_;
  std::optional<Result<std::string>> outcome_;
};

/// Writes down what handlers are told: `+a@1`, `a@1>2`, `-a@3`.
class Journal {
 public:
  explicit Journal(Informer& informer)
      : subscription_(informer.subscribe_objects(
            {.added = [this](const Object& object) { note("+" + text(object)); },
             .updated =
                 [this](const Object& before, const Object& after) {
                   note(text(before) + ">" + std::string(after.resource_version()));
                 },
             .deleted = [this](const Object& object) { note("-" + text(object)); }})) {}

  /// All that the store has shown since the last call.
  std::vector<std::string> take() {
    subscription_.wait_caught_up();
    const std::lock_guard lock(mutex_);
    return std::exchange(entries_, {});
  }

 private:
  static std::string text(const Object& object) {
    return std::string(object.name()) + "@" + std::string(object.resource_version());
  }
  void note(std::string entry) {
    const std::lock_guard lock(mutex_);
    entries_.push_back(std::move(entry));
  }

  std::mutex mutex_;
  std::vector<std::string> entries_;
  Subscription subscription_;
};

}  // namespace keelson::test
