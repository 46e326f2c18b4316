#pragma once

#include <deque>

#include <gtest/gtest.h>

#include <keelson/cache/cache.h>
#include <keelson/core/yaml.h>

#include "support/eventually.h"
#include "support/must.h"

namespace keelson::test {

/// A real cache that lags exactly as far as the test says.
class ScriptedCache {
 public:
  explicit ScriptedCache(const std::string& kind, bool namespaced = true)
      : cache_(source(), Resource{"test.dev", "v1", kind, "tests", namespaced},
               {.streaming_list = false}) {
    must(cache_.wait_synced());
  }

  Cache<>& cache() { return cache_; }

  /// Delivers an event about an object with this metadata, and waits until the cache shows it.
  Object show(EventType type, std::string_view metadata) {
    Json json = Json::object({{"apiVersion", "test.dev/v1"},
                              {"kind", cache_.resource().kind},
                              {"metadata", must(parse_yaml_document(metadata))}});
    const std::string version = std::to_string(++version_);
    json["metadata"]["resourceVersion"] = version;
    Object object = must(Object::from_json(json));
    {
      const std::lock_guard lock(mutex_);
      events_.push_back({type, object});
    }
    changed_.notify_all();
    EXPECT_TRUE(eventually([&] { return cache_.resource_version() == version; }));
    return object;
  }

 private:
  ListWatch source() {
    return {.list = [](const auto&, std::stop_token) -> Result<std::string> { return "1"; },
            .watch = [this](const auto&, const auto& each, std::stop_token stop) -> Result<> {
              std::unique_lock lock(mutex_);
              while (changed_.wait(lock, stop, [&] { return !events_.empty(); })) {
                each(events_.front());
                events_.pop_front();
              }
              return {};
            }};
  }

  int version_ = 1;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<WatchEvent<>> events_;
  Cache<> cache_;
};

}  // namespace keelson::test
