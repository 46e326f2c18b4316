#include <algorithm>

#include <keelson/api/core/v1.h>
#include <keelson/api/object_parts.h>
#include <keelson/api/real_change.h>
#include <keelson/core/hash.h>

#include "json_span.h"
#include "wire.h"

namespace keelson {
namespace {

// The fields are hashed as they came, without decoding, and summed, so that their order is free.

std::uint64_t fingerprint_of_json(std::string_view text, bool with_status) {
  std::uint64_t sum = 0;
  detail::each_member(text, [&](std::string_view name, std::string_view value) {
    if (name == "metadata") {
      detail::each_member(value, [&](std::string_view inner, std::string_view part) {
        if (inner == "resourceVersion" || inner == "generation") return;
        sum += hash64(part, hash64(inner, 1));
      });
    } else if (name != "apiVersion" && name != "kind" && (with_status || name != "status")) {
      sum += hash64(value, hash64(name));  // The items of a list have neither of those two.
    }
  });
  return sum;
}

std::uint64_t fingerprint_of_protobuf(std::string_view message, bool with_status) {
  constexpr std::uint32_t of_metadata = 1;
  constexpr std::uint32_t of_pod_status = 3;
  constexpr std::uint32_t of_version = 6;
  constexpr std::uint32_t of_generation = 7;
  std::uint64_t chained = 0;  // Here the order matters: a list is a field that repeats.
  for (detail::WireReader reader(message); reader.next();) {
    if (reader.field() == of_metadata) {
      for (detail::WireReader inner(reader.value().bytes); inner.next();) {
        if (inner.field() == of_version || inner.field() == of_generation) continue;
        chained = hash64(inner.encoded(), chained);
      }
    } else if (with_status || reader.field() != of_pod_status) {
      chained = hash64(reader.encoded(), chained);
    }
  }
  return chained;
}

std::uint64_t status_from_others(const core::v1::Pod& pod) {
  std::uint64_t sum = 0;
  const auto gates = pod.spec().readiness_gates();
  for (const auto condition : pod.status().conditions()) {
    const bool gate = std::ranges::any_of(
        gates, [&](const auto& each) { return each.condition_type() == condition.type(); });
    // A kubelet always says why a pod isn't ready, and the node controller never does.
    const bool overruled =
        condition.type() == "Ready" && condition.status() == "False" && condition.reason().empty();
    if (gate || overruled) sum += hash64(condition.status(), hash64(condition.type()));
  }
  for (const auto claim : pod.status().resource_claim_statuses()) {
    sum += hash64(claim.resource_claim_name(), hash64(claim.name(), 1));
  }
  const std::string_view extended =
      pod.status().extended_resource_claim_status().resource_claim_name();
  return extended.empty() ? sum : sum + hash64(extended, 2);
}

std::uint64_t fingerprint_of_node(const Object& bare) {
  Json node = bare.json().value_or(Json(bare.resource_version()));
  Json& status = node["status"];
  status.erase("images");
  for (Json& condition : status["conditions"].edit_items()) condition.erase("lastHeartbeatTime");
  return fingerprint_of_json(node.dump(), true);
}

}  // namespace

std::uint64_t change_fingerprint(const Object& object) {
  if (!object) return 0;
  using detail::ObjectAccess;
  const Object bare = ObjectAccess::assemble(std::string(ObjectAccess::body(object)), nullptr);
  const bool core_group = object.api_version() == "v1";
  if (core_group && object.kind() == "Node") return fingerprint_of_node(bare);
  const bool pod = core_group && object.kind() == "Pod";
  const std::uint64_t own = object.encoding() == Encoding::json
                                ? fingerprint_of_json(bare.bytes(), !pod)
                                : fingerprint_of_protobuf(bare.bytes(), !pod);
  return pod ? own + status_from_others(core::v1::Pod(object)) : own;
}

bool really_changed(const Object& before, const Object& after) {
  return change_fingerprint(before) != change_fingerprint(after);
}

}  // namespace keelson
