#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/client/client.h>

#include "observe.h"

namespace keelson::etcd {

/// Carries out the planner's steps. A write to a pod or a claim holds only for the very object
/// that the planner saw, and one to etcd names a member by its ID.
struct Stepper {
  const Client& client;
  const rpc::Client& etcd;
  const Spec& spec;
  const Holdings& holdings;
  const std::string& trust;
  const std::string& job_image;

  /// Notes in `record` what the next observation couldn't show.
  [[nodiscard]] Result<> take(const plan::Step& step, plan::Record& record, Time now) const;
};

/// Asks one member after another, for as long as they find the cluster unhealthy. A member can take
/// a peer that has restarted for unreachable ever after, though the two talk: etcd-io/etcd#14523.
[[nodiscard]] Result<> change_members(
    const std::vector<std::string>& urls,
    const std::function<Result<>(const std::string& url)>& change);

/// Whether it works through a whole database before it answers, which may take minutes.
[[nodiscard]] bool is_rewrite(const plan::Step& step);
/// Takes such a step on the member at `url`.
[[nodiscard]] Result<> rewrite(const rpc::Client& etcd, const std::string& url,
                               const plan::Step& step);

/// Such as `add_learner`.
[[nodiscard]] std::string_view step_name(plan::Step::Kind kind);

/// Whether a step failed only because the cluster has moved on, or isn't ready for it yet.
[[nodiscard]] bool is_passing(const Error& error);

}  // namespace keelson::etcd
