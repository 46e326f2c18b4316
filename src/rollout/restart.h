#pragma once

// Telling whether a pod that was updated in place runs its new images yet. No single field says
// so: the status may name any tag of an image, a crash also gives a new container, and an edit
// that is reverted in time gives none.

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/api/core/v1.h>
#include <keelson/core/json.h>
#include <keelson/core/time.h>

namespace keelson::rollout {

struct ContainerRun {
  std::string id;  ///< Empty if it has never run.
  std::string image_id;
  std::string image;  ///< What the pod's spec said when it started. Empty if that is unknown.
};

struct ContainerFacts {
  std::string name;
  std::string wanted;    ///< The image in the pod's spec.
  std::string reported;  ///< The image in its status.
  std::string id;
  std::string image_id;
  bool running = false;
  /// Set if its image was changed: what ran before that.
  std::optional<ContainerRun> before;
};

/// How far a change of CPU or memory has come.
enum class Resize : std::uint8_t {
  done,    ///< Or there was none.
  unsent,  ///< The pod's spec doesn't have it yet.
  under_way,
  deferred,    ///< The node has no room now.
  infeasible,  ///< The node will never have room.
};

struct Restart {
  std::vector<ContainerFacts> containers;
  std::optional<Time> began;  ///< Set if an update in place is under way.
  std::int64_t generation = 0;
  /// The generation that the kubelet has seen. 0 if it doesn't say, as before Kubernetes 1.34.
  std::int64_t observed_generation = 0;
  std::chrono::seconds grace{30};
  Json resources;  ///< What the update asks for: by container, its `requests` and `limits`.
  Resize resize = Resize::done;
  Time deferred_since;
  bool lowers_memory = false;  ///< Some limit, if the resize is unsent.

  static Restart of(const core::v1::Pod& pod);

  /// The annotation to go with an update. `images` and `amounts` hold what changes, by container.
  [[nodiscard]] std::string annotation(const Json& images, Time now,
                                       const Json& amounts = {}) const;
};

/// Follows one pod's restart across observations. Losing it only means waiting longer.
class RestartWitness {
 public:
  struct Verdict {
    bool done = false;
    std::optional<Duration> ask_again;  ///< Set if time alone can settle it.
  };

  Verdict judge(const Restart& restart, Instant now);

 private:
  std::int64_t generation_ = 0;
  std::vector<std::string> when_acknowledged_;  ///< Container IDs. Empty until then.
  std::vector<std::string> latest_;
  Instant stable_since_;
};

/// Whether a container's status names `wanted`, which runtimes spell out in full.
bool names_image(std::string_view wanted, std::string_view reported, std::string_view image_id);

}  // namespace keelson::rollout
