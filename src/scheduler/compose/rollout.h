#pragma once

#include <map>
#include <set>
#include <string>

#include "compose/render.h"
#include "compose/steps.h"

namespace keelson::scheduler::compose {

/// One project, as a write found it.
struct Site {
  Engine& engine;
  const Call& call;
  std::string project;
  Inventory inventory;
  Surroundings around;
};

/// Brings the containers of a workload, or of one pod, to what is wanted. Docker has no controller,
/// so this is the whole of it. It goes by the containers' labels alone, so after a crash the same
/// write carries on. The site must outlive it.
class Rollout {
 public:
  /// These only read, and refuse whatever `run` could foresee.
  [[nodiscard]] static Result<Rollout> of_workload(const Site& site, const Json& manifest);
  [[nodiscard]] static Result<Rollout> of_pod(const Site& site, const Identity& identity,
                                              const Pod& pod);

  /// Whether `run` would do anything.
  [[nodiscard]] bool needed() const;
  /// Whether some pod was made from other settings.
  [[nodiscard]] bool changes_pods() const { return changes_pods_; }
  /// For the workload's record. Null unless it descends from what Compose made.
  [[nodiscard]] const Json& heritage_to_keep() const { return kept_; }
  /// The containers of each replica, as the engine would get them.
  [[nodiscard]] Result<Json> preview() const;

  [[nodiscard]] Result<> provide_images() const;
  [[nodiscard]] Result<> run() const;

 private:
  Rollout(const Site& site, Identity identity, Workload workload, std::string revision);

  Result<> survey();
  Result<> survey_foreign();
  Result<> set_pace(const PodPlan& sample);
  [[nodiscard]] std::vector<const PodGroup*> own_pods(const Inventory& inventory) const;
  [[nodiscard]] Result<PodPlan> render(int number) const;
  [[nodiscard]] Result<PodPlan> render_with_heritage(int number) const;

  const Site* site_;
  Identity identity_;
  Workload workload_;
  std::string revision_;
  bool lone_ = false;  ///< It is about the pod of `identity_` alone.
  Pace pace_;
  std::vector<const PodGroup*> pods_;
  std::set<std::string> outdated_;  ///< By the ID of the first container.
  bool changes_pods_ = false;
  bool stays_foreign_ = false;
  Json heritage_;
  Json kept_;
};

}  // namespace keelson::scheduler::compose
