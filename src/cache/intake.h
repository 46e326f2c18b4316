#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/cache/transform.h>

#include "store.h"

namespace keelson::detail {

/// The way into a store for its watchers, of which there is one for each namespace. It transforms
/// objects, and gives the store the resource version that all of them have reached. Thread-safe.
class Intake {
 public:
  /// One watcher's share. The functions are those of Store.
  class Lane {
   public:
    Lane(Intake& intake, std::string ns) : intake_(intake), ns_(std::move(ns)) {}

    void put(const Object& object, std::string_view version = {});
    void remove(const Object& object, std::string_view version = {});
    void advance(std::string_view version);
    void begin_list();
    void end_list(std::string_view version);

    [[nodiscard]] const std::string& ns() const { return ns_; }
    /// Where to watch from. Only for the lane's own thread, or under the intake's lock.
    [[nodiscard]] const std::string& resource_version() const { return version_; }

   private:
    std::string_view reach(std::string_view version);

    Intake& intake_;
    std::string ns_;
    std::string version_;
    std::uint64_t list_ = 0;
  };

  /// An empty namespace stands for all, and must be the only one.
  Intake(Store& store, Transform transform, const std::vector<std::string>& namespaces);

  [[nodiscard]] Lane& lane(std::size_t index) { return lanes_[index]; }
  /// What the store reflects of one namespace.
  [[nodiscard]] std::string resource_version(std::string_view ns);

 private:
  Store& store_;
  Transform transform_;
  std::mutex mutex_;  // Held from working out a version until the store shows it.
  std::vector<Lane> lanes_;
};

}  // namespace keelson::detail
