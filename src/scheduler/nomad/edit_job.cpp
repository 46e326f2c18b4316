#include "edit_job.h"

#include <algorithm>

#include <keelson/core/text.h>
#include <keelson/scheduler/containers.h>
#include <keelson/scheduler/manifest.h>

#include "api.h"
#include "interpolation.h"
#include "read_job.h"
#include "record.h"

namespace keelson::scheduler::nomad {
namespace {

/// Renders a workload into the groups that `live` has, without what only `live` can know.
Result<Json> render_like(const Json& live, const Workload& workload, const Surroundings& around) {
  const Json::Items& groups = live["TaskGroups"].items();
  Json job;
  Json rendered_groups;
  std::size_t placed = 0;
  for (const Json& group : groups) {
    Workload part = workload;
    const std::string prefix = groups.size() > 1 ? text_of(group["Name"]) + "." : "";
    for (auto* containers :
         {&part.pod_template.spec.init_containers, &part.pod_template.spec.containers}) {
      std::erase_if(*containers, [&](const Container& c) { return !c.name.starts_with(prefix); });
      for (Container& container : *containers) container.name.erase(0, prefix.size());
      placed += containers->size();
    }
    if (groups.size() > 1) part.replicas = group["Count"].int_or();
    job = KEELSON_TRY(render_job(part, around));
    rendered_groups.push_back(job.get("TaskGroups")[0])["Name"] = group["Name"];
  }
  const PodSpec& spec = workload.pod_template.spec;
  if (placed < spec.containers.size() + spec.init_containers.size()) {
    return refuse(workload.kind, "a new entry in spec.template.spec.containers",
                  "the job has several groups; edit its job file");
  }
  job["TaskGroups"] = std::move(rendered_groups);
  return job;
}

const Json& named(const Json& list, const Json& like) {
  static const Json none;
  const auto found = std::ranges::find_if(
      list.items(), [&](const Json& item) { return item["Name"] == like["Name"]; });
  return found != list.items().end() ? *found : none;
}

/// What a workload gave when its Configs may since have changed or gone: they all count as empty.
Result<Json> render_before(const Json& live, Workload current, const Surroundings& around) {
  PodSpec& spec = current.pod_template.spec;
  for (auto* containers : {&spec.init_containers, &spec.containers}) {
    for (Container& container : *containers) {
      container.env_from.clear();
      std::erase_if(container.env,
                    [](const EnvVar& variable) { return variable.config.has_value(); });
    }
  }
  for (Volume& volume : spec.volumes) {
    if (volume.config) volume.config->optional = true;
  }
  Surroundings empty = around;
  empty.config = [](const std::string&) -> Result<Config> { return Config{}; };
  empty.host_network = [](const std::string&) -> Result<std::string> { return ""; };
  return render_like(live, current, empty);
}

/// Counts the variables and files that Configs once gave as ours, so that stale ones go.
void claim_configured(const Json& live, Json& before) {
  for (Json& group : before["TaskGroups"].edit_items()) {
    for (Json& task : group["Tasks"].edit_items()) {
      const Json& running = named(named(live["TaskGroups"], group)["Tasks"], task);
      task["Env"] = running["Env"];
      for (const Json& file : running["Templates"].items()) {
        if (!file["DestPath"].string_or().starts_with(config_folder)) continue;
        task["Templates"].push_back(Json::object({{"DestPath", file["DestPath"]}}));
      }
    }
  }
}

/// One changed argument renders them all again, and the rest must still mean what they did.
void keep_interpolations(const Json& old, Json& task) {
  const Json& config = old["Config"];
  Json::Items words{config["command"]};
  for (const char* list : {"entrypoint", "args"}) {
    words.insert(words.end(), config[list].items().begin(), config[list].items().end());
  }
  std::string all;
  for (const Json& word : words) all.append(word.string_or()).append(" ");
  for (const char* list : {"entrypoint", "args"}) {
    if (task.get("Config")[list].empty() || task.get("Config")[list] == config[list]) continue;
    for (Json& word : task["Config"][list].edit_items()) {
      if (!word.is_string() || std::ranges::count(words, word) > 0) continue;
      const auto same = std::ranges::find_if(words, [&](const Json& other) {
        return other.is_string() && word == for_driver(expand(from_driver(other.string_or()), {}));
      });
      word = same != words.end() ? *same : Json(keep_references(text_of(word), all));
    }
  }
  for (const auto& [name, was] : old["Env"].members()) {
    const Json& value = task.get("Env")[name];
    if (!value.is_string() || value == was) continue;
    task["Env"][name] = keep_references(text_of(value), was.string_or());
  }
}

/// A job file may say the same thing in ways that rendering doesn't.
Result<> mend_tasks(Kind kind, const Json& live, Json& job) {
  for (Json& group : job["TaskGroups"].edit_items()) {
    for (Json& task : group["Tasks"].edit_items()) {
      const Json& old = named(named(live["TaskGroups"], group)["Tasks"], task);
      if (old.is_null()) continue;
      keep_interpolations(old, task);
      if (old["Config"] == task.get("Config")) continue;
      if (old["Config"].contains("image")) {
        if (old["Config"]["args"] != task.get("Config")["args"]) task["Config"].erase("command");
        continue;
      }
      Json without_args = old["Config"];
      without_args["args"] = task["Config"]["args"];
      if (without_args == task.get("Config")) continue;
      return refuse(kind, "this change to the container " + quote(old["Name"].string_or()),
                    "its driver is " + printable(old["Driver"].string_or()) +
                        ", so only args, env and requests can change");
    }
  }
  return {};
}

std::int64_t mhz_if_used(const Workload& workload, const Surroundings& around) {
  const PodSpec& spec = workload.pod_template.spec;
  const auto uses = [](const Container& c) { return c.requests.cpu_millis || c.limits.cpu_millis; };
  const bool used =
      std::ranges::any_of(spec.containers, uses) || std::ranges::any_of(spec.init_containers, uses);
  return used ? around.mhz_per_core().value_or(1000) : 1000;
}

/// What a record would add to a job that has none.
Json recordable(Workload workload) {
  workload.metadata = {.annotations = strings_of(object_of(workload.metadata.annotations))};
  workload.replicas.reset();
  workload.status = {};
  return to_manifest(workload);
}

}  // namespace

Result<Json> new_job(const Workload& wanted, const Surroundings& around) {
  Json job = KEELSON_TRY(render_job(wanted, around));
  record_workload(job, wanted, mhz_if_used(wanted, around));
  return job;
}

Result<Json> edit_job(const Json& live, const Workload& current, Workload wanted,
                      const Surroundings& around) {
  KEELSON_TRY(check_record(live["Meta"]));
  const bool scaled = wanted.replicas.value_or(1) != current.replicas.value_or(1);
  if (scaled && live["TaskGroups"].size() > 1) {
    return refuse(wanted.kind, "a change to spec.replicas",
                  "the job has several groups; use nomad job scale");
  }
  const bool recorded = read_record(live["Meta"]).contains("workload");
  Json before = KEELSON_TRY(render_before(live, current, around));
  if (recorded) claim_configured(live, before);
  Json job = merge_changes(live, before, KEELSON_TRY(render_like(live, wanted, around)));
  KEELSON_TRY(mend_tasks(wanted.kind, live, job));
  // A stopped job reads as no replicas but keeps its count, so starting it would give that many.
  const bool stays_stopped =
      !scaled && (wanted.replicas == 0 || wanted.metadata.annotations.contains(derived("stopped")));
  if (!stays_stopped) job["Stop"] = false;

  // A job that Keelson didn't make stays free of it, while it says all that is wanted by itself.
  const std::int64_t mhz = mhz_if_used(wanted, around);
  if (!recorded && recordable(read_job(job, mhz)) == recordable(wanted)) return job;
  wanted.metadata.created = current.metadata.created;
  record_workload(job, std::move(wanted), mhz);
  return job;
}

}  // namespace keelson::scheduler::nomad
