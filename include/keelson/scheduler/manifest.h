#pragma once

#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/key.h>
#include <keelson/core/result.h>
#include <keelson/scheduler/model.h>

/// Between the model and Kubernetes manifests, the form in which objects pass to and from adapters.
/// `T` is `Node`, `Namespace`, `Config`, `Service`, `Pod`, `Workload`, `PodTemplate` or `Event`.
namespace keelson::scheduler {

/// Leaves out what is unset, and whatever a workload's kind lacks.
template <class T>
[[nodiscard]] Json to_manifest(const T& object);

/// Fields that the model lacks stay in `metadata.raw`. A value of the wrong type is an error that
/// names its field.
template <class T>
[[nodiscard]] Result<T> from_manifest(Json manifest);

/// By `kind` and `apiVersion`.
[[nodiscard]] Result<Kind> kind_of(const Json& manifest);
[[nodiscard]] Key key_of(const Json& manifest);

/// The paths, such as `spec.template.spec.affinity`, of what `manifest` asks for and the model
/// lacks. Status, empty values and the defaults that Kubernetes fills in don't count.
[[nodiscard]] Result<std::vector<std::string>> fields_beyond_model(const Json& manifest);

/// `live`, with whatever differs between `before` and `after` changed likewise. So what only `live`
/// has is kept. Lists of objects are matched by a member such as `name` or `Name`.
[[nodiscard]] Json merge_changes(Json live, const Json& before, const Json& after);

/// Whether a pod is ready or has succeeded, a node is ready, or all replicas of a workload are
/// ready and up to date. Other kinds always are. What can't become ready, such as a failed pod or a
/// rollout past its deadline, is an error.
[[nodiscard]] Result<bool> is_ready(const Json& manifest);

}  // namespace keelson::scheduler
