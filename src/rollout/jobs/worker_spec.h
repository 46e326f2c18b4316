#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include <keelson/core/time.h>

#include "data/check_plan.h"
#include "spec.h"

namespace keelson::rollout::jobs {

/// On a job's workers and their pods: the job's name.
inline constexpr std::string_view job_label = "app.hippo.io/carbonjob-name";
/// On a lone worker's pod: the record of its template, from which the next change is worked out.
inline constexpr std::string_view template_annotation = "keelson.dev/template";

/// What a WorkerNode without a RollingSet asks for, with its defaults filled in.
struct WorkerSpec {
  PodTemplate pod_template;
  bool completes = false;  ///< Its pod is meant to exit.
  Conduct conduct;
  Timing timing;
  RecoveryPolicy recovery;
  std::shared_ptr<const CheckPlan> checks;  ///< Null without an HTTP checker.

  std::set<std::string> ignored;  ///< Fields that are set but have no effect.
  std::string error;              ///< What the schema couldn't catch, and its fix.

  static WorkerSpec of(const Key& worker, const Json& spec);
};

/// Differs between two templates if a pod that has finished the one must run again for the other.
std::string work_of(const PodTemplate& pod_template);

/// Sets the condition `FieldsIgnored`, or removes it if there are none.
void report_ignored(Json& status, const std::set<std::string>& fields, std::int64_t generation,
                    Time now);

/// Whether a field's value asks for anything.
bool is_set(const Json& value);

}  // namespace keelson::rollout::jobs
