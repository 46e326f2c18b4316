#include "change.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/quantity.h>

#include "names.h"

namespace keelson::rollout {
namespace {

constexpr std::array resizable{"cpu", "memory"};
constexpr std::array resource_sides{"requests", "limits"};
constexpr std::string_view replacing_label = "app.c2.io/replace-node-version";

// In one spelling, and with the request that the server derives from a limit.
Json amount_in(const Json& container, std::string_view side, std::string_view kind) {
  const Json& resources = container["resources"];
  const Json& given = resources[resources[side].contains(kind) ? side : "limits"][kind];
  const auto amount = Quantity::from_json(given);
  return amount ? Json(amount->text()) : given;
}

bool same_amount(const Json& left, const Json& right) {
  const auto one = Quantity::from_json(left);
  const auto other = Quantity::from_json(right);
  return one && other ? *one == *other : left == right;
}

bool resize_restarts(const Json& container, std::string_view kind) {
  return std::ranges::any_of(container["resizePolicy"].items(), [&](const Json& policy) {
    return policy["resourceName"] == kind && policy["restartPolicy"] == "RestartContainer";
  });
}

// An environment variable keeps the value that it started with, so what one reads is fixed.
struct Readings {
  bool resources = false;
  Json metadata;
};

Readings readings_of(const Json& pod) {
  Readings readings;
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : pod["spec"][list].items()) {
      for (const Json& variable : container["env"].items()) {
        const Json& source = variable["valueFrom"];
        readings.resources = readings.resources || source.contains("resourceFieldRef");
        const std::string_view path = source["fieldRef"]["fieldPath"].string_or();
        if (path.empty()) continue;
        for (const char* field : {"labels", "annotations"}) {
          for (const auto& [key, value] : pod["metadata"][field].members()) {
            if (path == fmt::format("metadata.{}['{}']", field, key))
              readings.metadata[path] = value;
          }
        }
      }
    }
  }
  return readings;
}

}  // namespace

void compute_shapes(PodTemplate& pod_template) {
  const Json& pod = pod_template.pod;
  const Readings readings = readings_of(pod);
  Json spec = pod["spec"];
  Json restarting;
  // A resize may neither add nor drop an amount, nor change the pod's quality of service.
  bool guaranteed = true;
  // An init container has run already, and would not run again with a new image.
  for (Json& container : spec["containers"].edit_items()) {
    restarting.push_back(container.get("image"));
    container.erase("image");
    if (readings.resources) continue;
    for (const char* kind : resizable) {
      const Json request = amount_in(container, "requests", kind);
      const Json limit = amount_in(container, "limits", kind);
      guaranteed = guaranteed && !limit.is_null() && same_amount(request, limit);
      if (resize_restarts(container, kind)) restarting.push_back(Json::array({request, limit}));
      container["resources"]["requests"][kind] = !request.is_null();
      container["resources"]["limits"][kind] = !limit.is_null();
    }
  }
  Json fixed =
      Json::array({std::move(spec), guaranteed, readings.metadata, pod["metadata"]["finalizers"],
                   pod["metadata"]["labels"][replacing_label]});
  for (const Json& claim : pod_template.claims.items()) fixed.push_back(claim["metadata"]["name"]);
  pod_template.shape = hash64(fixed.dump());
  fixed.push_back(std::move(restarting));
  pod_template.calm_shape = hash64(fixed.dump());
}

Json metadata_change(const Json& from, const Json& to) {
  Json patch;
  for (const std::string_view field : {"labels", "annotations"}) {
    for (const Json* side : {&from, &to}) {
      for (const auto& [key, value] : (*side)[field].members()) {
        if (field == "labels" && is_reserved_label(key)) continue;
        if (from[field][key] != to[field][key]) patch[field][key] = to[field][key];
      }
    }
  }
  return patch;
}

Change change_between(const PodTemplate& from, const PodTemplate& to) {
  if (from.shape != to.shape) return {.replaces = true};
  Change change{.restarts = from.calm_shape != to.calm_shape};
  for (std::size_t index = 0; index < to.parts.size(); ++index) {
    change.resizes = change.resizes || change_between(from.parts[index], to.parts[index]).resizes;
  }
  if (!to.parts.empty()) return change;

  change.metadata = metadata_change(from.pod["metadata"], to.pod["metadata"]);
  const Json& containers = to.pod["spec"]["containers"];
  for (std::size_t index = 0; index < containers.size(); ++index) {
    const Json& before = from.pod["spec"]["containers"][index];
    const Json& after = containers[index];
    const std::string_view name = after["name"].string_or();
    if (before["image"] != after["image"]) change.images[name] = after["image"];
    for (const char* side : resource_sides) {
      for (const char* kind : resizable) {
        const Json amount = amount_in(after, side, kind);
        if (same_amount(amount_in(before, side, kind), amount)) continue;
        change.amounts[name][side][kind] = amount;
        change.resizes = true;
      }
    }
  }
  return change;
}

}  // namespace keelson::rollout
