#include <keelson/core/json_find.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

namespace keelson::scheduler {
namespace {

const Json& condition_of(const Json& manifest, std::string_view type) {
  return find_item(manifest["status"]["conditions"], "type", type);
}

Result<bool> workload_is_ready(const Json& manifest) {
  const Workload workload = KEELSON_TRY(from_manifest<Workload>(manifest));
  const Workload::Status& status = workload.status;
  if (status.observed_generation < workload.metadata.generation) return false;
  if (const Json& progress = condition_of(manifest, "Progressing"); progress["status"] == "False") {
    return fail(Code::unknown,
                "the rollout has failed: " + printable(progress["message"].string_or()));
  }
  // For work that ends, or that only waits for its time, replicas say nothing.
  if (const Json& ready = condition_of(manifest, "Ready"); !ready.is_null()) {
    return ready["status"] == "True";
  }
  const std::int64_t wanted =
      workload.kind == Kind::daemon_set ? status.desired : workload.replicas.value_or(1);
  const std::int64_t held_back =
      manifest["spec"]["updateStrategy"]["rollingUpdate"]["partition"].int_or();
  const bool rolls = workload.kind != Kind::replica_set &&
                     workload.kind != Kind::replication_controller &&
                     workload.strategy.type != "OnDelete";
  return status.replicas == wanted && status.available >= wanted &&
         (!rolls || status.updated >= wanted - held_back);
}

}  // namespace

Result<bool> is_ready(const Json& manifest) {
  const Kind kind = KEELSON_TRY(kind_of(manifest));
  if (info(kind).workload) return workload_is_ready(manifest);
  if (kind != Kind::pod && kind != Kind::node) return true;
  const Json& status = manifest["status"];
  if (status["phase"] == "Failed") {
    const std::string why = printable(status["message"].string_or(status["reason"].string_or()));
    return fail(Code::unknown, "the pod has failed" + (why.empty() ? why : ": " + why));
  }
  return status["phase"] == "Succeeded" || condition_of(manifest, "Ready")["status"] == "True";
}

}  // namespace keelson::scheduler
