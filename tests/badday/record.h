#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <keelson/api/object.h>
#include <keelson/core/process.h>

namespace keelson::badday {

struct Change {
  std::int64_t revision = 0;  ///< Its resource version, which `object` lacks.
  bool deleted = false;       ///< `object` is then the last state.
  Object object;
};

/// Every change of the cluster, once and in order, read from its etcd by etcdctl. So unlike a watch
/// at the API server, it misses nothing in any fault. Thread-safe.
class Record {
 public:
  using Follower = std::function<void(const Change&)>;

  /// `folder` is the cluster's.
  explicit Record(std::string folder);

  /// Tells `follower` each change from now on of `resource` in `ns`. It runs on the record's
  /// thread, and is never called after `stop`.
  void follow(const Resource& resource, const std::string& ns, Follower follower);

  /// Returns once the followers have had all that etcd holds now, and gives that revision. Throws
  /// if etcd doesn't answer, or if a follower has thrown.
  std::int64_t catch_up();

  /// Puts a pod that nobody can read into etcd's history. The API server's cache of pods can't get
  /// past it, and so has to list again after the next compaction, which expires its watches.
  void hold_back_pod_cache();

  /// Drops etcd's history up to now, and gives that revision.
  std::int64_t compact();

  void stop();

 private:
  struct Following {
    Resource resource;
    std::string prefix;
    Follower follower;
  };

  [[nodiscard]] Command etcdctl(std::vector<std::string> arguments) const;
  std::string run_etcdctl(const std::vector<std::string>& arguments);
  [[nodiscard]] std::int64_t newest();
  void watch(const std::stop_token& stop);
  void deliver(std::string_view line);

  std::string folder_;
  std::mutex mutex_;
  std::condition_variable advanced_;
  std::vector<Following> followings_;
  std::int64_t reached_ = 0;
  std::string failure_;
  std::jthread watcher_;
};

}  // namespace keelson::badday
