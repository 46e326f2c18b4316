#include "hub/toleration.h"

#include <algorithm>
#include <limits>

#include <keelson/api/core/v1.h>
#include <keelson/core/text.h>

namespace keelson::edge::hub {
namespace {

constexpr std::string_view unreachable_taint = "node.kubernetes.io/unreachable";
constexpr std::int64_t endless_seconds = std::numeric_limits<std::int64_t>::max();

bool tolerates_unreachable(const core::v1::Toleration& toleration) {
  if (!toleration.effect().empty() && toleration.effect() != "NoExecute") return false;
  if (!toleration.key().empty() && toleration.key() != unreachable_taint) return false;
  return toleration.operator_() == "Exists" || toleration.value().empty();
}

}  // namespace

Result<Duration> parse_autonomy(std::string_view text) {
  if (text == "forever") return forever;
  Result<Duration> duration = parse_duration(text);
  if (duration && *duration >= Duration::zero()) return duration;
  return fail(Code::invalid, quote(text) + " is no time of autonomy; write 72h, forever or 0");
}

std::optional<Json> toleration_patch(const Object& object, Duration autonomy) {
  const core::v1::Pod pod(object);
  const std::string_view phase = pod.status().phase();
  if (pod.metadata().deletion_timestamp() || phase == "Succeeded" || phase == "Failed" ||
      pod.annotation("kubernetes.io/config.mirror")) {
    return std::nullopt;
  }

  // The first that matches is the one that counts.
  const auto tolerations = pod.spec().tolerations();
  const auto first = std::ranges::find_if(tolerations, tolerates_unreachable);
  const bool found = first != tolerations.end();
  if (found && (*first).key().empty()) return std::nullopt;  // It is for other taints too.
  const std::int64_t now = found ? (*first).toleration_seconds().value_or(endless_seconds) : 0;

  std::int64_t own = now;
  if (const auto text = pod.annotation(own_toleration_annotation)) {
    const Json record = Json::parse(*text).value_or(Json());
    if (record["format"].int_or() != 1) return std::nullopt;
    own = record["seconds"].int_or(now);
  }
  const std::int64_t wanted =
      autonomy == forever
          ? endless_seconds
          : std::max(own, std::int64_t{std::chrono::ceil<std::chrono::seconds>(autonomy).count()});
  if (wanted == now || (autonomy == Duration::zero() && own == now)) return std::nullopt;

  const Json whole = pod.json().value_or(Json());
  Json list = whole["spec"]["tolerations"];
  Json& toleration = list[static_cast<std::size_t>(std::distance(tolerations.begin(), first))];
  if (!found) {
    toleration =
        Json::object({{"key", unreachable_taint}, {"operator", "Exists"}, {"effect", "NoExecute"}});
  }
  toleration.erase("tolerationSeconds");
  if (wanted != endless_seconds) toleration["tolerationSeconds"] = wanted;

  Json patch;
  patch["metadata"]["uid"] = pod.uid();
  patch["metadata"]["resourceVersion"] = pod.resource_version();
  patch["metadata"]["annotations"][own_toleration_annotation] =
      wanted == own ? Json() : Json(Json::object({{"format", 1}, {"seconds", own}}).dump());
  patch["spec"]["tolerations"] = std::move(list);
  return patch;
}

}  // namespace keelson::edge::hub
