#pragma once

// What a plan says about health checks and payloads, and the request that follows from it. A plan
// is the spec of a RollingSet, of a shard, of a gang's part or of a WorkerNode.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/key.h>

namespace keelson::rollout {

inline constexpr std::size_t max_custom_info_bytes = std::size_t{4} << 20;

/// A `healthCheckerConfig`, with its defaults filled in.
struct Checker {
  enum class Kind { from_pod, lv7, advanced };

  Kind kind = Kind::from_pod;
  std::uint16_t port = 0;
  std::string path;  ///< Escaped, and with its query. Starts with `/`.
  int lost_count = 5;
  std::chrono::seconds lost_timeout{300};

  /// A named port is looked up in `pod_template`.
  static Result<Checker> of(const Json& config, const Json& pod_template);

  bool operator==(const Checker&) const = default;
};

/// `customInfo`, or else `compressedCustomInfo` decompressed.
Result<std::string> custom_info_of(const Json& plan);

/// Fails, naming the field and its fix, unless the checker and the payloads of `plan` and of its
/// gang parts can be used.
Result<> validate_checks(const Json& plan);

/// What the pods of one set and template are asked.
struct CheckPlan {
  /// What a request says besides the pod's own plan.
  struct Context {
    Key set;              ///< Or whatever else the pods belong to. For metrics.
    std::string cluster;  ///< The label app.hippo.io/cluster-name.
    std::string version;  ///< The template's ID.
  };

  Checker checker;
  Context context;
  std::string signature;
  std::string shared_body;        ///< The request, up to its `identifier`.
  std::uint64_t fingerprint = 0;  ///< Differs if the request does.

  /// For pods that run `own`, in a set whose newest plan is `newest`. Null if `own` has no HTTP
  /// checker: the pod's own readiness then says all.
  static Result<std::shared_ptr<const CheckPlan>> of(const Json& own, const Json& newest,
                                                     Context context);

  /// Whether a verdict by one plan holds for the other.
  [[nodiscard]] bool asks_the_same_as(const CheckPlan& other) const {
    return checker.kind == other.checker.kind && checker.port == other.checker.port &&
           checker.path == other.checker.path && signature == other.signature;
  }

  /// Fails unless `ip` is an address that a pod can have.
  [[nodiscard]] Result<std::string> url(const std::string& ip) const;
  [[nodiscard]] std::string body(const Key& worker) const;
};

}  // namespace keelson::rollout
