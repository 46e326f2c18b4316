#pragma once

#include <string>
#include <vector>

#include <keelson/scheduler/model.h>

namespace keelson::scheduler {

/// What an API server would refuse, for the backends that have none. Each names its field.
[[nodiscard]] Result<std::vector<std::string>> find_problems(Kind kind, const Json& manifest);

/// Refuses a field that is set although the workload's kind lacks it.
[[nodiscard]] Result<> check_kind_has_fields(const Workload& workload);

}  // namespace keelson::scheduler
