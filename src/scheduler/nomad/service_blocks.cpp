#include "service_blocks.h"

#include <algorithm>

#include <keelson/core/hash.h>
#include <keelson/core/names.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

#include "api.h"
#include "read_job.h"
#include "record.h"
#include "render.h"

namespace keelson::scheduler::nomad {
namespace {

constexpr std::array port_lists{"ReservedPorts", "DynamicPorts"};

std::int64_t inside_of(const Json& port) {
  return port["To"].int_or() > 0 ? port["To"].int_or() : port["Value"].int_or();
}

template <class Test>
const Json* find_port(const Json& group, const Test& test) {
  for (const char* list : port_lists) {
    for (const Json& port : group["Networks"][0][list].items()) {
      if (test(port)) return &port;
    }
  }
  return nullptr;
}

template <class Test>
void erase_items(Json& owner, std::string_view list, const Test& test) {
  if (!owner.get(list).empty()) std::erase_if(owner[list].edit_items(), test);
}

/// Returns the blocks, so that what others have added to one can be kept.
Json::Items unbind(Json& group) {
  const auto is_ours = [](const Json& label) {
    return label.string_or().starts_with(service_port_prefix);
  };
  Json::Items blocks;
  erase_items(group, "Services", [&](const Json& block) {
    if (block["Meta"].contains(service_key)) blocks.push_back(block);
    return block["Meta"].contains(service_key);
  });
  if (!group.get("Networks").empty()) {
    for (const char* list : port_lists) {
      erase_items(group["Networks"][0], list,
                  [&](const Json& port) { return is_ours(port["Label"]); });
    }
  }
  for (Json& task : group["Tasks"].edit_items()) {
    if (std::ranges::none_of(task.get("Config")["ports"].items(), is_ours)) continue;
    erase_items(task["Config"], "ports", is_ours);
    if (task["Config"]["ports"].empty()) task["Config"].erase("ports");
  }
  return blocks;
}

std::string add_port(Json& group, std::int32_t inside, std::int32_t outside) {
  Json::Items& tasks = group["Tasks"].edit_items();
  const auto task =
      std::ranges::find_if(tasks, [](const Json& t) { return t["Lifecycle"].is_null(); });
  const bool bridge = group.get("Networks")[0]["Mode"] == "bridge";
  const bool mapped = task != tasks.end() && task->get("Config").contains("image") &&
                      task->get("Config")["network_mode"] != "host";
  if (!bridge && !mapped) outside = inside;
  std::string label =
      std::string(service_port_prefix) + std::to_string(outside != 0 ? outside : inside);
  group["Networks"][0][outside != 0 ? "ReservedPorts" : "DynamicPorts"].push_back(
      Json::object({{"Label", label}, {"Value", outside}, {"To", bridge || mapped ? inside : 0}}));
  if (mapped && !bridge) (*task)["Config"]["ports"].push_back(label);
  return label;
}

/// The group that serves a Service's port, and the label of its own port for it.
Result<std::pair<Json*, std::string>> reach(Json& job, const PodSpec& spec,
                                            const ServicePort& wanted) {
  const IntOrString target = wanted.target_port.value_or(wanted.port);
  const std::int32_t inside = port_number(spec, target).value_or(0);

  const auto serves = [&](const Json& port) {
    return inside != 0 ? inside_of(port) == inside : port["Label"] == target.text();
  };
  Json::Items& groups = job["TaskGroups"].edit_items();
  auto group =
      std::ranges::find_if(groups, [&](const Json& g) { return find_port(g, serves) != nullptr; });
  if (group == groups.end() && (inside == 0 || groups.size() != 1)) {
    return fail(Code::invalid, "the job " + quote(job.get("ID").string_or()) + " has no port " +
                                   quote(target.text()) + " for a Service's targetPort");
  }
  if (group == groups.end()) group = groups.begin();
  const Json* port = find_port(*group, [&](const Json& candidate) {
    return serves(candidate) && (wanted.node_port == 0 || candidate["Value"] == wanted.node_port);
  });
  return std::pair{&*group, port != nullptr ? text_of((*port)["Label"])
                                            : add_port(*group, inside, wanted.node_port)};
}

template <class Job, class Visit>
void each_service_owner(Job& job, const Visit& visit) {
  for (std::size_t g = 0; g < job.get("TaskGroups").size(); ++g) {
    auto& group = job["TaskGroups"][g];
    visit(group, group);
    for (std::size_t t = 0; t < group.get("Tasks").size(); ++t) visit(group, group["Tasks"][t]);
  }
}

bool is_declared(const Json& block) {
  return !block["Meta"].contains(service_key) && !block["Meta"].contains(probe_key);
}

}  // namespace

Result<> bind_services(Json& job, std::string_view written) {
  Json old = Json::array();
  for (Json& group : job["TaskGroups"].edit_items()) {
    for (Json& block : unbind(group)) old.push_back(std::move(block));
  }
  const Workload workload = read_job(job);
  const Json record = read_record(job.get("Meta"));
  for (const auto& [name, manifest] : record["services"].members()) {
    const Service service = KEELSON_TRY(from_manifest<Service>(manifest));
    if (!selects(service.selector, pod_labels(workload))) continue;
    for (const ServicePort& port : service.ports) {
      auto reached = reach(job, workload.pod_template.spec, port);
      if (!reached && name != written && port.target_port && !port.target_port->is_int()) continue;
      const auto [group, label] = KEELSON_TRY(std::move(reached));
      // A lookup gives every address of a name, so each further port needs a name of its own.
      const bool first = &port == &service.ports.front();
      const std::string block_name = first ? name : dns_label(name + "-" + port.name);
      const auto kept =
          std::ranges::find_if(old.items(), [&](const Json& b) { return b["Name"] == block_name; });
      Json block = kept != old.items().end() ? *kept : Json::object({{"Provider", "nomad"}});
      block["Name"] = block_name;
      block["PortLabel"] = label;
      block["Meta"][service_key] = name;
      // The services of one group must all have the same provider.
      each_service_owner(std::as_const(job),
                         [&, chosen = group](const Json& in, const Json& owner) {
                           if (&in == chosen && !owner["Services"].empty())
                             block["Provider"] = owner["Services"][0]["Provider"];
                         });
      (*group)["Services"].push_back(std::move(block));
    }
  }
  return {};
}

std::vector<Service> declared_services(const Json& job) {
  std::vector<Service> services;
  each_service_owner(job, [&](const Json& group, const Json& owner) {
    for (const Json& block : owner["Services"].items()) {
      if (!is_declared(block)) continue;
      const Workload workload = read_job(job);
      Service service{
          .metadata = {.name = text_of(block["Name"]),
                       .ns = workload.metadata.ns,
                       .labels = strings_of(block["Meta"]),
                       .created = workload.metadata.created},
          .selector = workload.kind == Kind::pod ? pod_labels(workload) : workload.selector};
      service.metadata.uid = "service-" + short_hash(service.metadata.key().text());
      StringMap& notes = service.metadata.annotations;
      notes[derived("provider")] = block["Provider"] == "nomad" ? "nomad" : "consul";
      for (const Json& tag : block["Tags"].items()) {
        std::string& tags = notes[derived("tags")];
        tags.append(tags.empty() ? "" : ",").append(tag.string_or());
      }
      if (job["TaskGroups"].size() > 1)
        service.selector[derived("group")] = label_value(text_of(group["Name"]));
      const std::string label = text_of(block["PortLabel"]);
      const Json* port = find_port(group, [&](const Json& p) { return p["Label"] == label; });
      const auto number = static_cast<std::int32_t>(port != nullptr ? inside_of(*port)
                                                                    : parse_int(label).value_or(0));
      if (!label.empty()) {
        service.ports.push_back(
            {.name = label,
             .port = number,
             .target_port = number != 0 ? IntOrString(number) : IntOrString(label)});
      }
      services.push_back(std::move(service));
    }
  });
  return services;
}

void change_declared(Json& job, const std::string& name, const Json& labels) {
  const auto is_it = [&](const Json& block) { return is_declared(block) && block["Name"] == name; };
  each_service_owner(job, [&](Json& /*group*/, Json& owner) {
    if (labels.is_null()) return erase_items(owner, "Services", is_it);
    for (std::size_t i = 0; i < owner.get("Services").size(); ++i) {
      if (is_it(owner["Services"][i])) owner["Services"][i]["Meta"] = labels;
    }
  });
}

}  // namespace keelson::scheduler::nomad
