#include "leftovers.h"

#include <algorithm>

#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

namespace keelson::scheduler {
namespace {

/// So that what `kubectl get -o yaml` prints can move to another backend.
bool asks_for_nothing(std::string_view path, const Json& value) {
  static const Json defaults = Json::object({
      {".dnsPolicy", "ClusterFirst"},
      {".enableServiceLinks", true},
      {".fieldRef.apiVersion", "v1"},
      {".finalizers", Json::array({"kubernetes"})},
      {".internalTrafficPolicy", "Cluster"},
      {".externalTrafficPolicy", "Cluster"},
      {".ipFamilies", Json::array({"IPv4"})},
      {".ipFamilyPolicy", "SingleStack"},
      {".podManagementPolicy", "OrderedReady"},
      {".preemptionPolicy", "PreemptLowerPriority"},
      {".revisionHistoryLimit", 10},
      {".rollingUpdate.partition", 0},
      {".schedulerName", "default-scheduler"},
      {".terminationMessagePath", "/dev/termination-log"},
      {".terminationMessagePolicy", "File"},
      {".volumeMode", "Filesystem"},
      {".whenDeleted", "Retain"},
      {".whenScaled", "Retain"},
      {"].apiVersion", "v1"},
      {"].kind", "PersistentVolumeClaim"},
  });
  if (path == "status" || path == "metadata.managedFields" || path == "metadata.selfLink" ||
      path.ends_with("].status") || path.ends_with(".creationTimestamp")) {
    return true;
  }
  return std::ranges::any_of(defaults.members(), [&](const auto& known) {
    return path.ends_with(known.first) && value == known.second;
  });
}

void find_leftovers(const Json& value, const std::string& path, const Json& original,
                    std::vector<std::string>& found) {
  if (value.is_null() || asks_for_nothing(path, value)) return;
  const std::size_t before = found.size();
  if (value.is_object()) {
    for (const auto& [key, member] : value.members()) {
      if (member.is_null()) continue;
      find_leftovers(member, (path.empty() ? path : path + ".") + printable(key), original[key],
                     found);
    }
  } else if (value.is_array()) {
    for (std::size_t i = 0; i < value.size(); ++i) {
      find_leftovers(value[i], path + "[" + std::to_string(i) + "]", original[i], found);
    }
  } else {
    found.push_back(path);
  }
  // Where the model took nothing at all, the whole is named in place of its parts.
  if (found.size() > before && value == original && !path.empty()) {
    found.resize(before);
    found.push_back(path);
  }
}

}  // namespace

Result<std::vector<std::string>> fields_beyond_model(const Json& manifest) {
  const Json rest = KEELSON_TRY(leftovers(KEELSON_TRY(kind_of(manifest)), manifest));
  std::vector<std::string> found;
  find_leftovers(rest, "", manifest, found);
  return found;
}

}  // namespace keelson::scheduler
