#include "read_job.h"

#include <algorithm>

#include <keelson/core/names.h>
#include <keelson/core/selector.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

#include "api.h"
#include "interpolation.h"
#include "node_labels.h"
#include "record.h"

namespace keelson::scheduler::nomad {
namespace {

std::vector<std::string> words_of(const Json& list) {
  std::vector<std::string> words;
  for (const Json& word : list.items()) {
    words.push_back(word.is_string() ? from_driver(word.string_or()) : word.dump());
  }
  return words;
}

/// A variable can refer only to those before it, so the ones that refer to any come last.
std::vector<EnvVar> read_environment(const Json& task) {
  std::vector<EnvVar> env;
  for (const auto& [name, value] : task["Env"].members()) {
    env.push_back({name, from_environment(value.string_or())});
  }
  std::ranges::stable_partition(
      env, [](const EnvVar& variable) { return variable.value.find("$(") == std::string::npos; });
  return env;
}

Container read_task(const Json& task, std::int64_t mhz_per_core) {
  const Json& config = task["Config"];
  Container container{.name = text_of(task["Name"]),
                      .image = text_of(config["image"]),
                      .command = words_of(config["entrypoint"]),
                      .args = words_of(config["args"]),
                      .working_dir = text_of(config["work_dir"]),
                      .env = read_environment(task),
                      .privileged = config["privileged"].bool_or(),
                      .read_only_root = config["readonly_rootfs"].bool_or(),
                      .tty = config["tty"].bool_or(),
                      .open_stdin = config["interactive"].bool_or()};
  if (config["command"].is_string()) {
    // To Docker it is the first argument of the entry point.
    auto& words = container.image.empty() ? container.command : container.args;
    words.insert(words.begin(), from_driver(config["command"].string_or()));
  }
  if (config["force_pull"].bool_or()) container.image_pull_policy = "Always";
  const auto ids = split(task["User"].string_or(), ':');
  if (!ids.empty()) container.run_as_user = parse_int(ids[0]);
  if (ids.size() > 1 && container.run_as_user) container.run_as_group = parse_int(ids[1]);

  const Json& resources = task["Resources"];
  const std::int64_t cores = resources["Cores"].int_or();
  container.requests.cpu_millis =
      cores > 0 ? cores * 1000 : resources["CPU"].int_or() * 1000 / mhz_per_core;
  if (config["cpu_hard_limit"].bool_or())
    container.limits.cpu_millis = container.requests.cpu_millis;
  container.requests.memory_bytes = resources["MemoryMB"].int_or() << 20;
  container.limits.memory_bytes =
      std::max({resources["MemoryMB"].int_or(), resources["MemoryMaxMB"].int_or(),
                config["memory_hard_limit"].int_or()})
      << 20;
  return container;
}

/// A port that no task names goes to the first.
std::vector<ContainerPort> read_ports(const Json& group, const Json& task, bool first) {
  const auto names = [](const Json& some_task, const Json& label) {
    return std::ranges::count(some_task["Config"]["ports"].items(), label) > 0;
  };
  std::vector<ContainerPort> ports;
  for (const char* list : {"ReservedPorts", "DynamicPorts"}) {
    for (const Json& port : group["Networks"][0][list].items()) {
      const Json& label = port["Label"];
      const bool unnamed = std::ranges::none_of(
          group["Tasks"].items(), [&](const Json& other) { return names(other, label); });
      if (label.string_or().starts_with(service_port_prefix)) continue;
      if (!names(task, label) && !(first && unnamed)) continue;
      const auto outside = static_cast<std::int32_t>(port["Value"].int_or());
      const auto inside = static_cast<std::int32_t>(port["To"].int_or());
      ports.push_back({text_of(label), inside > 0 ? inside : outside, outside});
    }
  }
  return ports;
}

void read_constraints(const Json& constraints, PodSpec& spec) {
  for (const Json& constraint : constraints.items()) {
    if (constraint["Operand"] != "=" && constraint["Operand"] != "==") continue;
    const std::string target = text_of(constraint["LTarget"]);
    std::string label = target.starts_with("${meta.") ? target.substr(7, target.size() - 8) : "";
    for (const WellKnownLabel& known : well_known_labels) {
      if (constraint_target(known.key) == target) label = known.key;
    }
    if (!label.empty()) spec.node_selector[label] = constraint["RTarget"].string_or();
  }
}

bool is_set(const Json& flag_or_block) {
  return flag_or_block.is_object() || flag_or_block.bool_or();
}

Json tasks_manifest(const Json& job, std::int64_t mhz_per_core) {
  return to_manifest(PodTemplate{.spec = read_tasks(job, mhz_per_core)});
}

/// What Keelson wrote, with whatever native tools have changed in the tasks since.
std::optional<Workload> read_recorded(const Json& job, const Json& record) {
  Json manifest = record["workload"];
  if (manifest.is_null()) return std::nullopt;
  const Json seen = read_record(job["TaskGroups"][0]["Meta"]);
  if (!seen.is_null()) {
    Json& pod = manifest["spec"]["template"];
    pod = merge_changes(pod, seen["tasks"],
                        tasks_manifest(job, std::max<std::int64_t>(seen["mhz"].int_or(), 1)));
  }
  auto workload = from_manifest<Workload>(std::move(manifest));
  if (!workload) return std::nullopt;
  workload->metadata.raw = {};
  if (record["pod"].bool_or()) workload->kind = Kind::pod;
  return *std::move(workload);
}

}  // namespace

PodSpec read_tasks(const Json& job, std::int64_t mhz_per_core) {
  PodSpec spec;
  const Json::Items& groups = job["TaskGroups"].items();
  if (job["Type"] == "batch" || job["Type"] == "sysbatch") spec.restart_policy = "OnFailure";
  if (const auto priority = job["Priority"].int_or(50); priority != 50) spec.priority = priority;
  if (groups.size() == 1) read_constraints(groups.front()["Constraints"], spec);
  for (const Json& group : groups) {
    bool first = true;
    for (const Json& task : group["Tasks"].items()) {
      Container container = read_task(task, mhz_per_core);
      if (groups.size() > 1) container.name = text_of(group["Name"]) + "." + container.name;
      const Json& lifecycle = task["Lifecycle"];
      if (lifecycle["Hook"] == "prestart" && !lifecycle["Sidecar"].bool_or()) {
        spec.init_containers.push_back(std::move(container));
        continue;
      }
      container.ports = read_ports(group, task, std::exchange(first, false));
      spec.containers.push_back(std::move(container));
      if (groups.size() > 1) continue;
      spec.host_network = spec.host_network || task["Config"]["network_mode"] == "host";
      const auto grace =
          std::chrono::ceil<std::chrono::seconds>(Duration(task["KillTimeout"].int_or()));
      spec.termination_grace = std::max(spec.termination_grace.value_or(grace), grace);
    }
  }
  return spec;
}

Workload read_job(const Json& job, std::int64_t mhz_per_core) {
  const std::string id = text_of(job["ID"]);
  Workload workload;
  if (auto recorded = read_recorded(job, read_record(job["Meta"]))) {
    workload = *std::move(recorded);
  } else {
    const bool everywhere = job["Type"] == "system" || job["Type"] == "sysbatch";
    workload.kind = everywhere ? Kind::daemon_set : Kind::deployment;
    workload.selector = workload.pod_template.labels = {{derived("job"), label_value(id)}};
    workload.pod_template.spec = read_tasks(job, mhz_per_core);
    workload.metadata.created = time_of(job["SubmitTime"]);
  }

  Metadata& metadata = workload.metadata;
  metadata.name = id;
  metadata.ns = job["Namespace"].string_or("default");
  metadata.labels = strings_of(job["Meta"]);
  metadata.uid = "job-" + job["CreateIndex"].dump();
  const auto note = [&](bool holds, std::string_view name, std::string value) {
    if (holds) metadata.annotations[derived(name)] = std::move(value);
  };
  const bool batch = job["Type"] == "batch" || job["Type"] == "sysbatch";
  note(batch && workload.kind != Kind::pod, "type", text_of(job["Type"]));
  note(is_set(job["Periodic"]), "periodic", "true");
  note(is_set(job["ParameterizedJob"]), "parameterized", "true");
  note(job["Stop"].bool_or(), "stopped", "true");
  note(!job["ParentID"].string_or().empty(), "parent", text_of(job["ParentID"]));
  return workload;
}

std::string label_value(const std::string& name) {
  return is_label_value(name) ? name : dns_label(name);
}

StringMap pod_labels(const Workload& workload) {
  StringMap labels = workload.pod_template.labels;
  // The pods of a job that Keelson didn't make have no labels but the job's.
  if (labels.contains(derived("job")) || workload.kind == Kind::pod) {
    labels.insert(workload.metadata.labels.begin(), workload.metadata.labels.end());
  }
  return labels;
}

void record_workload(Json& job, Workload workload, std::int64_t mhz_per_core) {
  Json record = read_record(job.get("Meta"));
  if (workload.kind == Kind::pod) {
    record["pod"] = true;
    workload.kind = Kind::deployment;
  }
  workload.metadata = {.annotations = strings_of(object_of(workload.metadata.annotations)),
                       .created = workload.metadata.created};
  workload.replicas.reset();
  workload.status = {};
  record["workload"] = to_manifest(workload);
  write_record(job["Meta"], std::move(record));
  // This part is in the group, which lists leave out.
  Json seen = Json::object({{"mhz", mhz_per_core}, {"tasks", tasks_manifest(job, mhz_per_core)}});
  write_record(job["TaskGroups"][0]["Meta"], std::move(seen));
  hide_record(job);
}

void hide_record(Json& job) {
  for (Json& group : job["TaskGroups"].edit_items()) {
    for (Json& task : group["Tasks"].edit_items()) task["Meta"][record_key] = "hidden";
  }
}

}  // namespace keelson::scheduler::nomad
