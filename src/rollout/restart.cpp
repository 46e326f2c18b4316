#include "restart.h"

#include <algorithm>
#include <cstdlib>

#include <keelson/core/quantity.h>

#include "names.h"

namespace keelson::rollout {
namespace {

// On top of the grace period: how long a kubelet may take to act on a spec, and to report it.
constexpr std::chrono::seconds kubelet_margin{10};

std::string full_name(std::string_view image) {
  std::string name(image);
  if (name.starts_with("index.docker.io/")) name.erase(0, std::string_view("index.").size());
  const std::size_t slash = name.find('/');
  const std::string first = name.substr(0, slash);
  const bool has_host = slash != std::string::npos &&
                        (first == "localhost" || first.find_first_of(".:") != std::string::npos);
  if (!has_host) name.insert(0, "docker.io/");
  if (name.starts_with("docker.io/") && name.find('/') == name.rfind('/')) {
    name.insert(name.find('/'), "/library");
  }
  if (name.find(':', name.rfind('/')) == std::string::npos) name += ":latest";
  return name;
}

enum class Evidence { no, unsure, yes };

Evidence evidence_of(const ContainerFacts& container, bool acknowledged, bool replaced_since) {
  const ContainerRun& before = *container.before;
  if (!container.running) return Evidence::no;
  const bool named = names_image(container.wanted, container.reported, container.image_id);
  if (container.id == before.id) {
    // Reverted. The kubelet may still be stopping it for the edit before, until it says otherwise.
    if (before.image == container.wanted) return acknowledged ? Evidence::yes : Evidence::unsure;
    return before.image.empty() && named ? Evidence::unsure : Evidence::no;
  }
  if (replaced_since || (named && container.image_id != before.image_id)) return Evidence::yes;
  return Evidence::unsure;
}

// A kubelet reports what the runtime has, which is rounded to shares and pages.
bool has_amounts(const Json& containers, const Json& wanted, bool rounded) {
  for (const Json& container : containers.items()) {
    for (const auto& [side, values] : wanted[container["name"].string_or()].members()) {
      for (const auto& [kind, value] : values.members()) {
        const Quantity is =
            Quantity::from_json(container["resources"][side][kind]).value_or(Quantity());
        const Quantity should = Quantity::from_json(value).value_or(Quantity());
        const std::int64_t slack = kind == "cpu" ? 9 : std::int64_t{65'536'000};
        if (std::abs((is - should).millis()) > (rounded ? slack : 0)) return false;
      }
    }
  }
  return true;
}

bool lowers_memory_limit(const Json& containers, const Json& wanted) {
  return std::ranges::any_of(containers.items(), [&](const Json& container) {
    const auto is = Quantity::from_json(container["resources"]["limits"]["memory"]);
    const auto will =
        Quantity::from_json(wanted[container["name"].string_or()]["limits"]["memory"]);
    return is && will && *will < *is;
  });
}

Resize resize_of(const Json& json, const Json& wanted) {
  if (!has_amounts(json["spec"]["containers"], wanted, false)) return Resize::unsent;
  bool under_way = !has_amounts(json["status"]["containerStatuses"], wanted, true);
  for (const Json& condition : json["status"]["conditions"].items()) {
    if (condition["status"] != "True") continue;
    const bool pending = condition["type"] == "PodResizePending";
    under_way = under_way || pending || condition["type"] == "PodResizeInProgress";
    const std::int64_t about = condition["observedGeneration"].int_or();
    if (pending && (about == 0 || about >= json["metadata"]["generation"].int_or())) {
      return condition["reason"] == "Infeasible" ? Resize::infeasible : Resize::deferred;
    }
  }
  return under_way ? Resize::under_way : Resize::done;
}

}  // namespace

bool names_image(std::string_view wanted, std::string_view reported, std::string_view image_id) {
  if (const std::size_t at = wanted.find('@'); at != std::string_view::npos) {
    return image_id.ends_with(wanted.substr(at)) || reported.ends_with(wanted.substr(at));
  }
  return full_name(wanted) == full_name(reported);
}

Restart Restart::of(const core::v1::Pod& pod) {
  Restart restart{
      .generation = pod.metadata().generation(),
      .observed_generation = pod.status().observed_generation(),
      .grace = std::chrono::seconds(pod.spec().termination_grace_period_seconds().value_or(30))};
  Json record;
  if (const auto text = pod.annotation(restart_annotation)) {
    record = Json::parse(*text).value_or(Json());
    restart.began = parse_time(record.get("began").string_or()).value_or(Time());
  }
  for (const auto container : pod.spec().containers()) {
    ContainerFacts facts{.name = std::string(container.name()),
                         .wanted = std::string(container.image())};
    for (const auto status : pod.status().container_statuses()) {
      if (status.name() != facts.name) continue;
      facts.reported = status.image();
      facts.id = status.container_id();
      facts.image_id = status.image_id();
      facts.running = static_cast<bool>(status.state().running());
    }
    if (const Json& run = record.get("containers")[facts.name]; !run.is_null()) {
      facts.before = {std::string(run["containerID"].string_or()),
                      std::string(run["imageID"].string_or()),
                      std::string(run["image"].string_or())};
    }
    restart.containers.push_back(std::move(facts));
  }
  restart.resources = record.get("resources");
  if (!restart.resources.empty()) {
    const Json json = pod.json().value_or(Json());
    restart.resize = resize_of(json, restart.resources);
    for (const auto condition : pod.status().conditions()) {
      if (condition.type() != "PodResizePending") continue;
      restart.deferred_since = condition.last_transition_time().value_or(Time());
    }
    restart.lowers_memory = lowers_memory_limit(json["spec"]["containers"], restart.resources);
  }
  return restart;
}

std::string Restart::annotation(const Json& images, Time now, const Json& amounts) const {
  Json record = Json::object({{"format", 1}, {"began", format_time(now)}});
  // What an earlier update asked for may not have been sent yet.
  for (const Json* asked : {&resources, &amounts}) {
    for (const auto& [name, sides] : asked->members()) {
      for (const auto& [side, values] : sides.members()) {
        for (const auto& [kind, value] : values.members()) {
          record["resources"][name][side][kind] = value;
        }
      }
    }
  }
  for (const ContainerFacts& container : containers) {
    const bool changes = images.contains(container.name);
    if (!changes && !container.before) continue;
    ContainerRun run{container.id, container.image_id, container.wanted};
    if (container.before && (!changes || container.before->id == container.id)) {
      run = *container.before;
    } else if (container.before && evidence_of(container, false, false) != Evidence::yes) {
      run.image.clear();
    }
    record["containers"][container.name] =
        Json::object({{"containerID", run.id}, {"imageID", run.image_id}, {"image", run.image}});
  }
  return record.dump();
}

RestartWitness::Verdict RestartWitness::judge(const Restart& restart, Instant now) {
  std::vector<std::string> ids;
  ids.reserve(restart.containers.size());
  for (const ContainerFacts& container : restart.containers) ids.push_back(container.id);
  if (restart.generation != generation_) *this = {};
  generation_ = restart.generation;

  const bool reports = restart.observed_generation > 0;
  const bool acknowledged = reports && restart.observed_generation >= restart.generation;
  if (ids != latest_ || (acknowledged && when_acknowledged_.empty())) stable_since_ = now;
  if (acknowledged && when_acknowledged_.empty()) when_acknowledged_ = ids;
  latest_ = ids;

  Evidence weakest = Evidence::yes;
  for (std::size_t index = 0; index < ids.size(); ++index) {
    if (!restart.containers[index].before) continue;
    // Whatever a kubelet starts after it has seen a spec comes from that spec.
    const bool replaced_since = acknowledged && when_acknowledged_[index] != ids[index];
    weakest =
        std::min(weakest, evidence_of(restart.containers[index], acknowledged, replaced_since));
  }
  if (weakest != Evidence::unsure) return {.done = weakest == Evidence::yes};
  if (reports && !acknowledged) return {};

  // A kubelet that wanted another container would have stopped this one by then.
  const Duration left = stable_since_ + restart.grace + kubelet_margin - now;
  if (left <= Duration::zero()) return {.done = true};
  return {.ask_again = left};
}

}  // namespace keelson::rollout
