#pragma once

#include <vector>

#include <keelson/scheduler/model.h>

// A Service is service blocks in the jobs that it selects, and its manifest in their records.
namespace keelson::scheduler::nomad {

/// In the `Meta` of each block that stands for a port of one of Keelson's Services.
inline constexpr std::string_view service_key = "keelson.dev/service";

/// Makes the job's blocks and ports agree with the Services in its record.
/// As on Kubernetes, a job that lacks a named port doesn't serve it. That is an error only for the
/// Service called `written`.
[[nodiscard]] Result<> bind_services(Json& job, std::string_view written);

/// The services that a whole job's file declares, of either provider.
[[nodiscard]] std::vector<Service> declared_services(const Json& job);

/// Gives the declared services of this name new labels or, for null, takes them out.
void change_declared(Json& job, const std::string& name, const Json& labels);

}  // namespace keelson::scheduler::nomad
