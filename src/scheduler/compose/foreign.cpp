#include "compose/foreign.h"

#include <algorithm>

#include <keelson/core/names.h>
#include <keelson/core/selector.h>
#include <keelson/core/text.h>

#include "compose/images.h"
#include "compose/labels.h"

namespace keelson::scheduler::compose {
namespace {

// What `expand` turns into `text`.
std::string literally(std::string_view text) {
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    escaped += text[i];
    if (text.substr(i, 2) == "$$" || text.substr(i, 2) == "$(") escaped += '$';
  }
  return escaped;
}

std::vector<std::string> literal_words(const Json& list) {
  std::vector<std::string> words;
  for (const Json& word : list.items()) words.push_back(literally(word.string_or()));
  return words;
}

std::string protocol_name(std::string_view type) {
  if (type == "udp") return "UDP";
  return type == "sctp" ? "SCTP" : "TCP";
}

std::int32_t as_port(std::string_view text) {
  return static_cast<std::int32_t>(parse_int(text).value_or(0));
}

// A list has a published port once for each address, and in no order.
std::map<std::pair<std::int32_t, std::string>, std::int32_t> listed_ports(const Json& container) {
  std::map<std::pair<std::int32_t, std::string>, std::int32_t> ports;
  for (const Json& port : container["Ports"].items()) {
    std::int32_t& published =
        ports[{static_cast<std::int32_t>(port["PrivatePort"].int_or()), text_of(port["Type"])}];
    if (port["IP"] == "0.0.0.0") {
      published = std::max(published, static_cast<std::int32_t>(port["PublicPort"].int_or()));
    }
  }
  return ports;
}

std::vector<ContainerPort> inspected_ports(const Json& container) {
  std::vector<ContainerPort> ports;
  for (const auto& [key, nothing] : container["Config"]["ExposedPorts"].members()) {
    const std::vector<std::string_view> parts = split(key, '/');
    const ContainerPort port{.container_port = as_port(parts[0]),
                             .protocol = protocol_name(parts.back())};
    const std::size_t before = ports.size();
    for (const Json& binding : container["HostConfig"]["PortBindings"][key].items()) {
      const std::int32_t number = as_port(binding["HostPort"].string_or());
      if (number == 0) continue;
      ports.push_back(port);
      ports.back().host_port = number;
      ports.back().host_ip = text_of(binding["HostIp"]);
    }
    if (ports.size() == before) ports.push_back(port);
  }
  return ports;
}

std::optional<Probe> probe_of(const Json& check) {
  std::vector<std::string> test = literal_words(check["Test"]);
  if (test.size() < 2) return std::nullopt;
  const auto seconds = [&](std::string_view field, int usual) {
    const Duration given(check[field].int_or());
    return given.count() > 0 ? std::chrono::ceil<std::chrono::seconds>(given)
                             : std::chrono::seconds(usual);
  };
  Probe probe{.command = {test.begin() + 1, test.end()},
              .initial_delay = seconds("StartPeriod", 0),
              .period = seconds("Interval", 30),
              .timeout = seconds("Timeout", 30)};
  if (test[0] == "CMD-SHELL") probe.command = {"/bin/sh", "-c", test[1]};
  if (const auto retries = check["Retries"].int_or(); retries > 0) {
    probe.failure_threshold = static_cast<std::int32_t>(retries);
  }
  return probe;
}

void read_mounts(const Json& container, const std::string& project, PodSpec& spec) {
  Json::Items mounts = container["Mounts"].items();
  std::ranges::sort(mounts, {}, [](const Json& mount) { return text_of(mount["Destination"]); });
  for (const Json& mount : mounts) {
    const std::string target = text_of(mount["Destination"]);
    std::string name = text_of(mount["Name"]);
    Volume volume{.name = dns_label(target.substr(target.empty() ? 0 : 1))};
    if (mount["Type"] == "bind") {
      volume.host_path = {text_of(mount["Source"])};
    } else if (mount["Type"] == "volume" && !is_anonymous_volume(name)) {
      if (name.starts_with(in_project(project, ""))) name.erase(0, project.size() + 1);
      volume.claim = {name};
    } else {
      continue;
    }
    spec.containers[0].volume_mounts.push_back({volume.name, target, !mount["RW"].bool_or()});
    spec.volumes.push_back(std::move(volume));
  }
}

void read_details(const Inspected& details, const std::string& project, PodSpec& spec) {
  const Json& config = details.config;
  const Json& host = details.container["HostConfig"];
  Container& container = spec.containers[0];
  container.image = text_of(config["Image"]);
  container.command = literal_words(config["Entrypoint"]);
  container.args = literal_words(config["Cmd"]);
  container.working_dir = text_of(config["WorkingDir"]);
  for (const Json& variable : config["Env"].items()) {
    const std::string_view text = variable.string_or();
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    container.env.push_back(
        {std::string(text.substr(0, equals)), literally(text.substr(equals + 1))});
  }
  std::ranges::sort(container.env, {}, &EnvVar::name);
  container.ports = inspected_ports(details.container);
  container.readiness_probe = probe_of(config["Healthcheck"]);
  const auto amount = [](std::int64_t value) {
    return value > 0 ? std::optional(value) : std::nullopt;
  };
  container.limits = {amount(host["NanoCpus"].int_or() / 1'000'000),
                      amount(host["Memory"].int_or())};
  container.requests = {amount(host["CpuShares"].int_or() * 1000 / 1024),
                        amount(host["MemoryReservation"].int_or())};
  const std::vector<std::string_view> user = split(config["User"].string_or(), ':');
  container.run_as_user = parse_int(user[0]);
  if (container.run_as_user && user.size() > 1) container.run_as_group = parse_int(user[1]);
  container.privileged = host["Privileged"].bool_or();
  container.read_only_root = host["ReadonlyRootfs"].bool_or();
  container.tty = config["Tty"].bool_or();
  container.open_stdin = config["OpenStdin"].bool_or();

  const std::string_view restart = host["RestartPolicy"]["Name"].string_or();
  if (restart.empty() || restart == "no") spec.restart_policy = "Never";
  if (restart == "on-failure") spec.restart_policy = "OnFailure";
  spec.termination_grace = std::chrono::seconds(config["StopTimeout"].int_or(10));
  spec.hostname = text_of(config["Hostname"]);
  read_mounts(details.container, project, spec);
}

}  // namespace

Result<Inspected> inspect_container(Engine& engine, const Json& id, const Call& call) {
  const Json container = KEELSON_TRY(engine.ask({.path = container_path(id, "/json")}, call));
  auto image = inspect_image(engine, text_of(container["Image"]), call);
  if (!image && image.error().code != Code::not_found) return fail(image.error());
  const Json given = image.value_or(Json()).get("Config");

  Json config = container["Config"];
  // With an entry point of its own, a container gets no arguments from its image.
  if (config.get("Entrypoint") == given["Entrypoint"] && config.get("Cmd") == given["Cmd"]) {
    config.erase("Cmd");
  }
  for (const char* field : {"Entrypoint", "WorkingDir", "User", "Healthcheck", "StopSignal"}) {
    if (config.get(field) == given[field]) config.erase(field);
  }
  std::erase_if(config["Env"].edit_items(), [&](const Json& variable) {
    return std::ranges::count(given["Env"].items(), variable) > 0;
  });
  for (const char* field : {"Labels", "Volumes"}) {
    std::erase_if(config[field].edit_members(),
                  [&](const auto& member) { return given[field][member.first] == member.second; });
  }
  const std::string_view mode = container["HostConfig"]["NetworkMode"].string_or();
  if (mode == "host" || mode.starts_with("container:") ||
      container["Id"].string_or().starts_with(config.get("Hostname").string_or())) {
    config.erase("Hostname");
  }
  return Inspected{container, std::move(config)};
}

Pod foreign_pod(const PodGroup& group, const Inspected* details) {
  const Json& listed = group.first();
  Pod pod;
  for (const auto& [key, value] : listed["Labels"].members()) {
    if ((is_bookkeeping(key) && key != label::service) || !is_label_key(key)) continue;
    auto& into = is_label_value(value.string_or()) ? pod.metadata.labels : pod.metadata.annotations;
    into.emplace(key, value.string_or());
  }
  // A container of `docker compose run` doesn't serve.
  if (group.identity.kind == Kind::pod) pod.metadata.labels.erase(std::string(label::service));
  pod.spec.host_network = listed["HostConfig"]["NetworkMode"] == "host";
  Container& container = pod.spec.containers.emplace_back();
  container.name = dns_label(label_of(listed, label::service));
  container.image = text_of(listed["Image"]);
  container.image_pull_policy = "IfNotPresent";
  for (const auto& [port, published] : listed_ports(listed)) {
    container.ports.push_back(
        {.container_port = port.first, .protocol = protocol_name(port.second)});
  }
  if (details != nullptr) read_details(*details, group.identity.project, pod.spec);
  return pod;
}

Service implied_service(const std::vector<const PodGroup*>& pods) {
  const PodGroup& first = *pods.front();
  Service service{.selector = {{std::string(label::service), first.identity.owner}},
                  .type = "ClusterIP"};
  for (const auto& [port, published] : listed_ports(first.first())) {
    service.ports.push_back({.name = port.second + "-" + std::to_string(port.first),
                             .protocol = protocol_name(port.second),
                             .port = port.first,
                             .target_port = port.first,
                             .node_port = pods.size() == 1 ? published : 0});
    if (published != 0) service.type = "NodePort";
  }
  if (service.ports.empty()) service.cluster_ip = "None";
  return service;
}

}  // namespace keelson::scheduler::compose
