#include "bcs/layout.h"

#include <keelson/core/text.h>
#include <keelson/core/time.h>
#include <keelson/sync/derived.h>

namespace keelson::sync::bcs {
namespace {

using net::percent_encode;

std::string mesos_type(const Resource& resource) {
  const std::string name = resource.name();
  if (name == "replicasets.apps" || name == "statefulsets.apps" || name == "daemonsets.apps") {
    return "application";
  }
  if (resource.kind == notes_type) return resource.kind;
  if (name == "pods") return "taskgroup";
  if (name == "endpointslices.discovery.k8s.io") return "endpoint";
  return to_lower(resource.kind);
}

Json event_record(const std::string& env, const std::string& cluster, const Json& event) {
  std::int64_t seconds = 0;
  for (const Json* text : {&event["metadata"]["creationTimestamp"], &event["eventTime"],
                           &event["lastTimestamp"], &event["series"]["lastObservedTime"]}) {
    if (const auto time = parse_time(text->string_or())) {
      seconds = time->time_since_epoch() / std::chrono::seconds(1);
    }
  }
  const Json& about = event["involvedObject"];
  return Json::object({{"id", event["metadata"]["uid"].string_or()},
                       {"env", env},
                       {"kind", about["kind"].string_or()},
                       {"level", event["type"].string_or()},
                       {"component", event["source"]["component"].string_or(
                                         event["reportingComponent"].string_or())},
                       {"type", event["reason"].string_or()},
                       {"describe", event["message"].string_or()},
                       {"clusterId", cluster},
                       {"eventTime", seconds},
                       {"extraInfo", Json::object({{"namespace", about["namespace"].string_or()},
                                                   {"name", about["name"].string_or()},
                                                   {"kind", about["kind"].string_or()}})},
                       {"data", event}});
}

}  // namespace

Layout::Layout(std::string env, std::string cluster, Resource resource)
    : env_(std::move(env)),
      cluster_(std::move(cluster)),
      resource_(std::move(resource)),
      derived_(resource_.group == derived_group),
      exported_(derived_ && resource_.kind == "ExportService"),
      type_(env_ == "mesos" && (!derived_ || exported_) ? mesos_type(resource_) : resource_.kind) {
  // With `k8s` they belong under /watch alone, so we list them under a type of our own.
  if (exported_ && env_ != "mesos") type_ = "KeelsonExportService";
}

std::string Layout::collection_path() const {
  return prefix() + "/dynamic/" + (resource_.namespaced ? "all" : "cluster") +
         "_resources/clusters/" + percent_encode(cluster_) + "/" + percent_encode(type_);
}

std::string Layout::row_path(const Key& row) const {
  if (!resource_.namespaced) return collection_path() + "/" + percent_encode(row.name);
  return prefix() + "/dynamic/namespace_resources/clusters/" + percent_encode(cluster_) +
         "/namespaces/" + percent_encode(row.ns) + "/" + percent_encode(type_) + "/" +
         percent_encode(row.name);
}

std::string Layout::watch_path(const Key& row) const {
  return prefix() + "/watch/clusters/" + percent_encode(cluster_) + "/namespaces/" +
         percent_encode(row.ns) + "/exportservice/" + percent_encode(row.name);
}

const Json& Layout::payload(const Json& object) const { return derived_ ? object["data"] : object; }

std::vector<Call> Layout::put(const Key& row, const Json& object) const {
  const std::string body = R"({"data":)" + payload(object).dump() + "}";
  // A copy under /watch that has no row is never found.
  if (exported_) return {{"PUT", row_path(row), body}, {"PUT", watch_path(row), body}};
  std::vector<Call> calls;
  if (resource_.name() == "events") {
    calls.push_back({"PUT", "/bcsstorage/v1/events", event_record(env_, cluster_, object).dump()});
  }
  calls.push_back({"PUT", row_path(row), body});
  return calls;
}

std::vector<Call> Layout::remove(const Key& row) const {
  std::vector<Call> calls;
  if (exported_) calls.push_back({"DELETE", watch_path(row)});
  calls.push_back({"DELETE", row_path(row)});
  return calls;
}

}  // namespace keelson::sync::bcs
