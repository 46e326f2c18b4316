#include <algorithm>

#include <keelson/core/age.h>

#include "neutral.h"

namespace keelson::cli {
namespace {

std::string cell_text(const Json& value) {
  if (value.is_number()) return value.dump();
  return std::string(value.string_or().empty() ? "<none>" : value.string_or());
}

std::string count_text(const Json& value) { return std::to_string(value.int_or()); }

std::string joined(const Json& list, const std::function<std::string(const Json&)>& part) {
  std::string text;
  for (const Json& item : list.items()) text += (text.empty() ? "" : ",") + part(item);
  return text.empty() ? "<none>" : text;
}

Cell images_cell(const Json& pod_spec) {
  return {"Images",
          joined(pod_spec["containers"], [](const Json& each) { return cell_text(each["image"]); }),
          true};
}

std::vector<Cell> pod_cells(const Json& pod) {
  const Json& status = pod["status"];
  const Json::Items& containers = status["containerStatuses"].items();
  const auto ready =
      std::ranges::count_if(containers, [](const Json& each) { return each["ready"] == true; });
  std::string state = cell_text(status["phase"]);
  for (const Json& each : containers) state = each["state"]["waiting"]["reason"].string_or(state);
  if (pod["metadata"].contains("deletionTimestamp") && state == "Running") state = "Terminating";
  return {{"Ready", std::to_string(ready) + "/" + std::to_string(pod["spec"]["containers"].size())},
          {"Status", state},
          {"IP", cell_text(status["podIP"]), true},
          {"Node", cell_text(pod["spec"]["nodeName"]), true},
          images_cell(pod["spec"])};
}

std::vector<Cell> workload_cells(scheduler::Kind kind, const Json& workload) {
  const Json& status = workload["status"];
  const bool daemons = kind == scheduler::Kind::daemon_set;
  std::vector<Cell> cells{
      {"Ready",
       count_text(status[daemons ? "numberReady" : "readyReplicas"]) + "/" +
           count_text(daemons ? status["desiredNumberScheduled"] : workload["spec"]["replicas"])}};
  if (kind != scheduler::Kind::replica_set && kind != scheduler::Kind::replication_controller) {
    cells.push_back(
        {"Up-to-date", count_text(status[daemons ? "updatedNumberScheduled" : "updatedReplicas"])});
  }
  cells.push_back(
      {"Available", count_text(status[daemons ? "numberAvailable" : "availableReplicas"])});
  cells.push_back(images_cell(workload["spec"]["template"]["spec"]));
  return cells;
}

std::vector<Cell> own_cells(scheduler::Kind kind, const Json& manifest) {
  using scheduler::Kind;
  const Json& spec = manifest["spec"];
  if (kind == Kind::pod) return pod_cells(manifest);
  if (kind == Kind::ns) return {{"Status", cell_text(manifest["status"]["phase"])}};
  if (kind == Kind::config) {
    return {{"Data", std::to_string(manifest["data"].size() + manifest["binaryData"].size())}};
  }
  if (kind == Kind::node) {
    const std::string state = scheduler::is_ready(manifest).value_or(false) ? "Ready" : "NotReady";
    return {{"Status", state + (spec["unschedulable"].bool_or() ? ",SchedulingDisabled" : "")},
            {"Version", cell_text(manifest["status"]["nodeInfo"]["kubeletVersion"])}};
  }
  if (kind != Kind::service) return workload_cells(kind, manifest);
  return {{"Type", std::string(spec["type"].string_or("ClusterIP"))},
          {"Port(s)", joined(spec["ports"], [](const Json& port) {
             return cell_text(port["port"]) +
                    (port.contains("nodePort") ? ":" + cell_text(port["nodePort"]) : "") + "/" +
                    std::string(port["protocol"].string_or("TCP"));
           })}};
}

}  // namespace

std::vector<Cell> neutral_cells(scheduler::Kind kind, const Json& manifest, Time now) {
  std::vector<Cell> cells = own_cells(kind, manifest);
  const auto created = parse_time(manifest["metadata"]["creationTimestamp"].string_or());
  cells.insert(std::ranges::find_if(cells, &Cell::wide),
               {"Age", created && *created > Time() ? format_age(now - *created) : "<unknown>"});
  cells.insert(cells.begin(), {"Name", cell_text(manifest["metadata"]["name"]), false, true});
  return cells;
}

}  // namespace keelson::cli
