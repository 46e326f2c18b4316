#include "compose/running.h"

#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

#include "compose/archive.h"
#include "compose/labels.h"

namespace keelson::scheduler::compose {
namespace {

EngineRequest container_removal(const Json& id, bool with_volumes) {
  return {"DELETE", container_path(id), {{"force", "1"}, {"v", with_volumes ? "1" : "0"}}};
}

Result<Json> upload_files(Engine& engine, const Json& id, const Upload& upload, const Call& call) {
  return engine.ask({"PUT",
                     container_path(id, "/archive"),
                     {{"path", upload.path}},
                     make_archive(upload.files),
                     {{"Content-Type", "application/x-tar"}}},
                    call);
}

// An upload mounts a container's volumes, which makes the folders for that if they are writable.
// This one never starts. It has the real one's name and labels, so the next write would replace it.
Result<> make_mount_points(Engine& engine, const std::string& name, Json body, const Call& call) {
  body["HostConfig"]["ReadonlyRootfs"] = false;
  for (Json& mount : body["HostConfig"]["Mounts"].edit_items()) mount["ReadOnly"] = false;
  const Json id =
      KEELSON_TRY(engine.ask({"POST", "/containers/create", {{"name", name}}, body.dump()}, call))
          .get("Id");
  const Result<Json> mounted = upload_files(engine, id, {"/"}, call);
  KEELSON_TRY(engine.ask(container_removal(id, true), call));
  if (!mounted) return fail(mounted.error());
  return {};
}

// Adds its ID to `made` as soon as it has one.
Result<> create_container(Engine& engine, const ContainerPlan& plan, std::vector<Json>& made,
                          const Call& call) {
  // Before API 1.44, a container is made on one network and then joins the others.
  Json body = plan.body;
  const std::string first = text_of(body.get("HostConfig")["NetworkMode"]);
  Json others = body.get("NetworkingConfig")["EndpointsConfig"];
  body.erase("NetworkingConfig");
  if (others.contains(first)) body["NetworkingConfig"]["EndpointsConfig"][first] = others[first];
  others.erase(first);
  if (plan.mounts_in_read_only) KEELSON_TRY(make_mount_points(engine, plan.name, body, call));

  const Json& id = made.emplace_back(
      KEELSON_TRY(
          engine.ask({"POST", "/containers/create", {{"name", plan.name}}, body.dump()}, call))
          .get("Id"));
  for (const auto& [network, endpoint] : others.members()) {
    const Json joining = Json::object({{"Container", id}, {"EndpointConfig", endpoint}});
    KEELSON_TRY(engine.ask(
        {"POST", "/networks/" + net::percent_encode(network) + "/connect", {}, joining.dump()},
        call));
  }
  for (const Upload& upload : plan.uploads) KEELSON_TRY(upload_files(engine, id, upload, call));
  return {};
}

Result<> start_container(Engine& engine, const ContainerPlan& plan, const Json& id,
                         const Call& call) {
  KEELSON_TRY(engine.ask({"POST", container_path(id, "/start")}, call));
  if (!plan.init) return {};
  const Json ended = KEELSON_TRY(engine.ask({"POST", container_path(id, "/wait")}, call));
  if (ended["StatusCode"] == 0) return {};
  return fail(Code::unknown, "the init container " + quote(plan.source.name) +
                                 " exited with status " + ended["StatusCode"].dump() +
                                 "; see its log");
}

}  // namespace

Result<> start_pod(Engine& engine, const PodPlan& plan, const Call& call) {
  // `docker compose down` leaves those of an earlier pod.
  KEELSON_TRY(remove_volumes(engine, plan.scratch_volumes, call));
  std::vector<Json> made;
  for (const ContainerPlan& container : plan.containers) {
    const Result<> created = create_container(engine, container, made, call);
    if (created) continue;
    // Half a pod is of no use. If this fails too, the next write replaces it.
    for (const Json& id : made) {
      [[maybe_unused]] const auto removed = engine.ask(container_removal(id, true), call);
    }
    return fail(created.error().during("create the container " + quote(container.name)));
  }
  for (std::size_t i = 0; i < made.size(); ++i) {
    KEELSON_TRY(start_container(engine, plan.containers[i], made[i], call));
  }
  return {};
}

Result<> remove_pods(Engine& engine, const std::vector<const PodGroup*>& pods, const Call& call,
                     std::optional<std::chrono::seconds> grace) {
  std::vector<EngineRequest> stops;
  std::vector<EngineRequest> removals;
  std::set<std::string> scratch;
  for (const PodGroup* pod : pods) {
    for (const Json& container : pod->containers) {
      stops.push_back({"POST", container_path(container["Id"], "/stop")});
      if (grace) stops.back().query = {{"t", std::to_string(grace->count())}};
      // Under Compose an anonymous volume may hold a database.
      removals.push_back(container_removal(container["Id"], !pod->of_compose()));
      for (const Json& mount : container["Mounts"].items()) {
        const std::string name = text_of(mount["Name"]);
        if (!pod->foreign && name.starts_with(scratch_prefix(pod->identity))) scratch.insert(name);
      }
    }
  }
  KEELSON_TRY(all_gone(engine.ask_all(stops, call)));
  KEELSON_TRY(all_gone(engine.ask_all(removals, call)));
  return remove_volumes(engine, {scratch.begin(), scratch.end()}, call);
}

Json network_body(const Json& namespace_manifest) {
  const std::string project = key_of(namespace_manifest).name;
  Json labels = namespace_manifest["metadata"]["labels"];
  labels[label::project] = project;
  labels[label::network] = "default";
  labels[label::format] = stored_format;
  labels[label::object] = namespace_manifest.dump();
  return Json::object({{"Name", in_project(project, "default")},
                       {"CheckDuplicate", true},
                       {"Labels", std::move(labels)}});
}

Result<std::string> provide_network(Engine& engine, const Inventory& inventory,
                                    const Json& namespace_manifest, const Call& call) {
  if (const Json* network = inventory.network_of(key_of(namespace_manifest).name)) {
    return text_of((*network)["Id"]);
  }
  const std::string body = network_body(namespace_manifest).dump();
  return text_of(KEELSON_TRY(engine.ask({"POST", "/networks/create", {}, body}, call)).get("Id"));
}

Result<> remove_project(Engine& engine, const Inventory& inventory, const Call& call) {
  std::vector<const PodGroup*> pods;
  pods.reserve(inventory.pods.size());
  for (const auto& [identity, pod] : inventory.pods) pods.push_back(&pod);
  KEELSON_TRY(remove_pods(engine, pods, call));
  std::vector<std::string> volumes = inventory.records.stale_volumes;
  for (const auto& [which, record] : inventory.records.current) volumes.push_back(record.volume);
  KEELSON_TRY(remove_volumes(engine, volumes, call));
  std::vector<EngineRequest> networks;
  networks.reserve(inventory.networks.size());
  for (const Json& network : inventory.networks) {
    networks.push_back({"DELETE", "/networks/" + net::percent_encode(network["Id"].string_or())});
  }
  return all_gone(engine.ask_all(networks, call));
}

}  // namespace keelson::scheduler::compose
