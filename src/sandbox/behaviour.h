#pragma once

#include <string>
#include <string_view>

#include <keelson/core/json.h>
#include <keelson/sandbox/nodes.h>

namespace keelson::sandbox {

/// What a pod's annotations ask of its containers.
struct Behaviour {
  /// `true`, a list of images, or empty.
  struct Fault {
    std::string images;
    [[nodiscard]] bool hits(std::string_view image) const;
  };

  Duration start_delay{};
  Duration stop_delay{};
  Duration sync_delay{};
  Duration resize_delay{};
  Duration crash_backoff{};
  Fault never_ready;
  Fault crash_once;
  Fault crash_loop;
  Fault pull_error;
  Fault failed;
  std::string same_image;
  std::string resize_refusal;  ///< `Infeasible`, `Deferred` or empty.

  /// What is wrong with the annotations, if anything. No container starts until it is put right.
  std::string mistake;

  [[nodiscard]] static Behaviour of(const Json& pod, const NodeOptions& options);

  /// The tag by which the runtime knows `image`.
  [[nodiscard]] std::string_view known_as(std::string_view image) const;
};

}  // namespace keelson::sandbox
