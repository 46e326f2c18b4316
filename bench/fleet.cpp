#include "fleet.h"

#include <algorithm>

#include <fmt/format.h>
#include <protozero/pbf_writer.hpp>

#include <keelson/api/core/v1.h>
#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/hash.h>

#include "patterns.h"

namespace keelson::bench {
namespace {

constexpr int pods_per_app = 25;
constexpr int pods_per_node = 40;
constexpr int most_shapes = 100;

constexpr std::string_view workload_definition = R"({
  "metadata": {"name": "workloads.bench.keelson.dev"},
  "spec": {
    "group": "bench.keelson.dev", "scope": "Namespaced",
    "names": {"kind": "Workload", "plural": "workloads"},
    "versions": [{
      "name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
      "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
    }]}})";

Result<> define_workloads(const Client& client, const std::stop_token& stop) {
  const Resource* crds =
      find_builtin_resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
  KEELSON_TRY(client.api(*crds).create(KEELSON_TRY(Json::parse(workload_definition)), {}, stop));
  for (int tries = 0; tries < 600 && !client.list(workloads(), "", {}, stop); ++tries) {
    Clock::system().sleep_for(std::chrono::milliseconds(100), stop);
  }
  return {};
}

// The pattern as the server stores it.
Result<std::string> through_server(const Client& client, const Resource& resource,
                                   const Json& pattern, const std::stop_token& stop) {
  Json sample = KEELSON_TRY(Json::parse(fill_with_stand_ins(pattern.dump())));
  const Json status = Json::object({{"status", sample.get("status")}});
  sample.erase("status");
  const Write create =
      Write::create(resource, {}, sample, {.field_manager = "kube-controller-manager"});
  KEELSON_TRY(client.send(create, stop));
  const Object stored =
      KEELSON_TRY(client.send(Write::patch(resource, create.key, Patch::merge(status),
                                           {.subresource = "status", .field_manager = "kubelet"}),
                              stop));
  KEELSON_TRY(client.send(Write::remove(resource, create.key, {.grace_seconds = 0}), stop));

  Json json = KEELSON_TRY(stored.json());
  Json& metadata = json["metadata"];
  metadata.erase("resourceVersion");
  metadata["uid"] = "@UID@";
  metadata["creationTimestamp"] = "@TIME@";
  for (Json& entry : metadata["managedFields"].edit_items()) entry["time"] = "@TIME@";
  return restore_marks(json.dump());
}

// A pod's container restarts. A workload gets a new revision.
void change_status(Json& object, int changes) {
  const std::string seed = fmt::format("{} {}", object["metadata"]["uid"].string_or(), changes);
  const std::string time =
      format_time(Time(std::chrono::seconds(1'710'000'000 + hash64(seed) % 1'000'000)));
  object["metadata"]["managedFields"][1]["time"] = time;
  Json& status = object["status"];
  status["conditions"][2]["lastTransitionTime"] = time;
  status["conditions"][3]["lastTransitionTime"] = time;
  if (status.contains("revision")) {
    status["revision"] = digest(seed);
    return;
  }
  Json& container = status["containerStatuses"][0];
  container["restartCount"] = changes;
  container["containerID"] = "containerd://" + digest(seed);
  container["state"]["running"]["startedAt"] = time;
}

// What the views of a pod read: its protobuf, less `managedFields`.
struct PodMessage : Object {
  [[nodiscard]] std::string bytes_of_pod() const { return std::string(view_bytes("v1", "Pod")); }
};

Result<std::string> stored_pod(const Json& pod) {
  std::string message = PodMessage{KEELSON_TRY(Object::from_json(pod))}.bytes_of_pod();
  {
    // A message that occurs twice is merged, so this adds to the metadata.
    protozero::pbf_writer whole(message);
    protozero::pbf_writer metadata(whole, 1);
    for (const Json& entry : pod["metadata"]["managedFields"].items()) {
      protozero::pbf_writer out(metadata, 17);
      for (const auto& [number, name] :
           std::initializer_list<std::pair<unsigned, const char*>>{{1, "manager"},
                                                                   {2, "operation"},
                                                                   {3, "apiVersion"},
                                                                   {6, "fieldsType"},
                                                                   {8, "subresource"}}) {
        out.add_string(number, std::string(entry[name].string_or()));
      }
      const Time time = parse_time(entry["time"].string_or()).value();
      protozero::pbf_writer(out, 4).add_int64(1, time.time_since_epoch() / std::chrono::seconds(1));
      protozero::pbf_writer(out, 7).add_bytes(1, entry["fieldsV1"].dump());
    }
  }
  std::string stored("k8s\0", 4);
  protozero::pbf_writer envelope(stored);
  envelope.add_string(1, "\n\x02v1\x12\x03Pod");
  envelope.add_bytes(2, message);
  return stored;
}

}  // namespace

Result<Fleet> Fleet::prepare(const Client& client, FleetKind kind, int size,
                             const std::stop_token& stop) {
  Fleet fleet;
  fleet.kind_ = kind;
  fleet.size_ = size;
  fleet.resource_ = kind == FleetKind::custom ? workloads() : core::v1::Pod::resource();

  for (int number = 0; number <= fleet_namespaces; ++number) {
    Json object;
    object["metadata"]["name"] =
        number < fleet_namespaces ? namespace_name(number) : fill_with_stand_ins("@NAMESPACE@");
    KEELSON_TRY(client.api<core::v1::Namespace>().create(object, {}, stop));
  }
  if (kind == FleetKind::custom) KEELSON_TRY(define_workloads(client, stop));

  const Json pod = KEELSON_TRY(Json::parse(KEELSON_TRY(read_text_file(KEELSON_FLEET_POD))));
  const int shapes = kind == FleetKind::standard ? 1 : std::clamp(size / 20, 1, most_shapes);
  for (int shape = 0; shape < shapes; ++shape) {
    Json pattern = kind == FleetKind::standard ? pod : reshaped(pod, shape);
    if (kind == FleetKind::custom) pattern = workload_around(pattern);
    fleet.shapes_.push_back(
        KEELSON_TRY(through_server(client.with_json(), fleet.resource_, pattern, stop)));
  }
  return fleet;
}

Result<Fleet::Entry> Fleet::entry(int number, int changes) const {
  const Identity who{.number = number,
                     .app = kind_ == FleetKind::standard ? number / pods_per_app : number,
                     .nodes = std::max(1, size_ / pods_per_node)};
  return entry(who, changes);
}

Result<Fleet::Entry> Fleet::entry(const Identity& who, int changes) const {
  const std::string& shape = shapes_[hash64(std::to_string(who.number)) % shapes_.size()];
  Json object = KEELSON_TRY(Json::parse(fill(shape, who)));
  if (changes > 0) change_status(object, changes);

  const Json& metadata = object.get("metadata");
  const bool custom = kind_ == FleetKind::custom;
  return Entry{
      fmt::format("/registry/{}{}/{}/{}", custom ? resource_.group + "/" : "", resource_.plural,
                  metadata["namespace"].string_or(), metadata["name"].string_or()),
      custom ? object.dump() : KEELSON_TRY(stored_pod(object))};
}

}  // namespace keelson::bench
