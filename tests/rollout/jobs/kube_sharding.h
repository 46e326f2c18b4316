#pragma once

// Objects as kube-sharding leaves them: after a round trip through its Go types, with its labels,
// versions, finalizers and statuses.

#include <string>

#include <keelson/client/client.h>

namespace keelson::rollout::kube_sharding {

/// Replaces the definitions with ones that have no schema, and waits until they are served.
void install_definitions();

/// A template as a user writes it.
Json user_template(std::string_view image);

struct Plan {
  std::string image = "index:1";
  std::string signature = "1";

  /// The fields that a set or a worker has for it.
  [[nodiscard]] Json fields() const;
  [[nodiscard]] std::string version() const;
};

struct Worker {
  std::string name;
  Plan plan;
  std::string part;
  bool backup = false;
  bool has_pod = true;
  bool ready = true;
  Json spec;    ///< Further fields.
  Json status;  ///< Further fields.
};

class Objects {
 public:
  explicit Objects(std::string ns) : ns_(std::move(ns)) {}

  /// From a user's manifest, whose newest plan is `plan`.
  Object group(Json manifest, const Plan& plan) const;
  /// `owner` may be empty. `extra` has further fields of the spec.
  Object set(const Object& owner, const std::string& name, int replicas, const Plan& plan,
             const Json& extra = {}) const;
  Object job(const std::string& name, const Json& spec) const;
  /// For a set or a job. Gives the `name` and `uid` of its pod, once that runs.
  Json worker(const Object& owner, const Worker& worker) const;

 private:
  Object create(const Resource& kind, Json object, const Json& status) const;

  std::string ns_;
};

}  // namespace keelson::rollout::kube_sharding
