#include "columns.h"

#include <algorithm>

#include <keelson/core/text.h>

#include "row_builder.h"

namespace keelson::sync::serve {
namespace {

std::string first_three(Words words) {
  if (words.size() <= 3) return or_none(joined(words, ","), "<unset>");
  const std::size_t more = words.size() - 3;
  words.resize(3);
  return joined(words, ",") + " + " + std::to_string(more) + " more...";
}

Words sorted_once(Words words) {
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return words;
}

Words balancer_addresses(const Json& status) {
  Words addresses;
  for (const Json& point : status["loadBalancer"]["ingress"].items()) {
    addresses.emplace_back(point["ip"].string_or(point["hostname"].string_or()));
  }
  return sorted_once(std::move(addresses));
}

void service_cells(RowBuilder& row) {
  const std::string_view type = row.spec["type"].string_or();
  const bool balanced = type == "LoadBalancer";
  Words external = balanced ? balancer_addresses(row.status) : Words();
  for (const Json& ip : row.spec["externalIPs"].items()) external.emplace_back(ip.string_or());
  if (type == "ExternalName") external = {std::string(row.spec["externalName"].string_or())};
  Words ports;
  for (const Json& port : row.spec["ports"].items()) {
    ports.push_back(port["port"].dump() +
                    (port.contains("nodePort") ? ":" + port["nodePort"].dump() : "") + "/" +
                    std::string(port["protocol"].string_or()));
  }
  row.add("Type", type);
  row.add("Cluster-IP", or_none(row.spec["clusterIP"].string_or()));
  row.add("External-IP", or_none(joined(external, ","), balanced ? "<pending>" : "<none>"));
  row.add("Port(s)", or_none(joined(ports, ",")));
  row.age();
  row.wide("Selector", label_pairs(row.spec["selector"]));
}

void endpoint_slice_cells(RowBuilder& row) {
  Words ports;
  for (const Json& port : row.object["ports"].items()) {
    ports.push_back(port["port"].is_int() ? port["port"].dump()
                                          : or_none(port["name"].string_or(), "*"));
  }
  Words addresses;
  for (const Json& endpoint : row.object["endpoints"].items()) {
    for (const Json& ip : endpoint["addresses"].items()) addresses.emplace_back(ip.string_or());
  }
  row.add("AddressType", row.object["addressType"].string_or());
  row.add("Ports", first_three(ports));
  row.add("Endpoints", first_three(addresses));
  row.age();
}

void ingress_cells(RowBuilder& row) {
  const Words hosts = each_of(row.spec["rules"], "host");
  row.add("Class", or_none(row.spec["ingressClassName"].string_or()));
  row.add("Hosts", hosts.empty() ? "*" : first_three(hosts));
  row.add("Address", joined(balancer_addresses(row.status), ","));
  row.add("Ports", row.spec["tls"].empty() ? "80" : "80, 443");
  row.age();
}

void node_cells(RowBuilder& row) {
  const std::string_view ready = condition_status(row.status, "Ready");
  const std::string state = ready == "True" ? "Ready" : ready.empty() ? "Unknown" : "NotReady";
  row.add("Status", state + (row.spec["unschedulable"].bool_or() ? ",SchedulingDisabled" : ""));
  Words roles;
  for (const auto& [key, value] : row.metadata["labels"].members()) {
    if (key.starts_with("node-role.kubernetes.io/")) roles.push_back(key.substr(key.find('/') + 1));
    if (key == "kubernetes.io/role") roles.emplace_back(value.string_or());
  }
  row.add("Roles", or_none(joined(sorted_once(roles), ",")));
  row.age();
  const Json& info = row.status["nodeInfo"];
  row.add("Version", info["kubeletVersion"].string_or());
  const auto address = [&](const char* type) {
    for (const Json& one : row.status["addresses"].items()) {
      if (one["type"] == type) return one["address"].string_or();
    }
    return std::string_view("<none>");
  };
  row.wide("Internal-IP", address("InternalIP"));
  row.wide("External-IP", address("ExternalIP"));
  row.wide("OS-Image", or_none(info["osImage"].string_or(), "<unknown>"));
  row.wide("Kernel-Version", or_none(info["kernelVersion"].string_or(), "<unknown>"));
  row.wide("Container-Runtime", or_none(info["containerRuntimeVersion"].string_or(), "<unknown>"));
}

void event_cells(RowBuilder& row) {
  const Json& event = row.object;
  const Json& about = event["involvedObject"];
  const std::string name(about["name"].string_or());
  const auto either = [&](const char* old_field, const char* new_field) {
    return std::string(event["source"][old_field].string_or(event[new_field].string_or()));
  };
  const std::string host = either("host", "reportingInstance");
  row.add("Last Seen", row.since(format_micro_time(event_time(event))));
  row.add("Type", event["type"].string_or());
  row.add("Reason", event["reason"].string_or());
  row.add("Object", to_lower(about["kind"].string_or()) + (name.empty() ? "" : "/" + name));
  row.wide("Subobject", about["fieldPath"].string_or());
  row.wide("Source", either("component", "reportingComponent") + (host.empty() ? "" : ", " + host));
  row.add("Message", trim(event["message"].string_or()));
  row.wide("First Seen",
           row.since(event["firstTimestamp"].string_or(event["eventTime"].string_or())));
  row.wide("Count", event["series"]["count"].int_or(event["count"].int_or(1)));
  row.wide("Name", row.metadata["name"].string_or());
}

void claim_cells(RowBuilder& row) {
  Words modes;
  for (const auto& [mode, letters] : {std::pair{"ReadWriteOnce", "RWO"},
                                      {"ReadOnlyMany", "ROX"},
                                      {"ReadWriteMany", "RWX"},
                                      {"ReadWriteOncePod", "RWOP"}}) {
    if (std::ranges::count(row.status["accessModes"].items(), Json(mode)) > 0) {
      modes.emplace_back(letters);
    }
  }
  const bool leaving = row.metadata.contains("deletionTimestamp");
  row.add("Status", leaving ? "Terminating" : row.status["phase"].string_or());
  row.add("Volume", row.spec["volumeName"].string_or());
  row.add("Capacity", row.status["capacity"]["storage"].string_or());
  row.add("Access Modes", joined(modes, ","));
  row.add("StorageClass", row.spec["storageClassName"].string_or());
  row.add("VolumeAttributesClass", row.spec["volumeAttributesClassName"].string_or("<unset>"));
  row.age();
  row.wide("VolumeMode", row.spec["volumeMode"].string_or("<unset>"));
}

void builtin_cells(RowBuilder& row, std::string_view kind) {
  if (add_workload_cells(row, kind)) return;
  if (kind == "services") return service_cells(row);
  if (kind == "endpointslices.discovery.k8s.io") return endpoint_slice_cells(row);
  if (kind == "ingresses.networking.k8s.io") return ingress_cells(row);
  if (kind == "nodes") return node_cells(row);
  if (kind == "events") return event_cells(row);
  if (kind == "persistentvolumeclaims") return claim_cells(row);
  if (kind == "namespaces") row.add("Status", row.status["phase"].string_or());
  if (kind == "secrets") row.add("Type", row.object["type"].string_or());
  if (kind == "secrets" || kind == "configmaps") {
    row.add("Data", row.object["data"].size() + row.object["binaryData"].size());
  }
  row.age();
}

}  // namespace

Words each_of(const Json& list, std::string_view field) {
  Words words;
  for (const Json& item : list.items()) {
    if (item[field].is_string()) words.emplace_back(item[field].string_or());
  }
  return words;
}

std::string label_pairs(const Json& labels) {
  Words pairs;
  for (const auto& [key, value] : labels.members()) pairs.push_back(key + "=" + plain_text(value));
  return or_none(joined(pairs, ","));
}

std::string_view condition_status(const Json& status, std::string_view type) {
  for (const Json& condition : status["conditions"].items()) {
    if (condition["type"].string_or() == type) return condition["status"].string_or();
  }
  return {};
}

Columns::Columns(const Kind& kind) : kind_(kind.resource.name()) {
  const Json details = Json::parse(kind.details).value_or(Json());
  for (const Json& column : details["columns"].items()) {
    if (auto path = JsonPath::parse(column["jsonPath"].string_or())) {
      declared_.push_back({std::string(column["name"].string_or()), *std::move(path),
                           column["type"] == "date", column["priority"].int_or() > 0});
    }
  }
}

TableRow Columns::row(const Json& object, Time now) const {
  RowBuilder builder{object, now};
  if (kind_ != "events") builder.add("Name", builder.metadata["name"].string_or());
  if (declared_.empty()) builtin_cells(builder, kind_);
  for (const Declared& column : declared_) {
    const auto found = column.path.select(object);
    Json value = found.empty() ? Json() : *found[0];
    if (column.date && !value.is_null()) value = builder.since(value);
    if (value.is_array() || value.is_object()) value = value.dump();
    builder.cells.push_back({column.heading, std::move(value), column.wide});
  }
  return std::move(builder.cells);
}

std::string condition_of(const TableRow& row) {
  const auto cell = [&](std::string_view heading) {
    const auto found = std::ranges::find(row, heading, &TableCell::heading);
    return found == row.end() || found->value.is_null() ? "" : plain_text(found->value);
  };
  for (const char* heading : {"Status", "Phase", "Reason"}) {
    if (!cell(heading).empty()) return cell(heading);
  }
  if (cell("Ready").empty()) return "";
  return cell("Ready") + (cell("Desired").empty() ? "" : "/" + cell("Desired")) + " ready";
}

Time event_time(const Json& event) {
  for (const Json* stamp :
       {&event["series"]["lastObservedTime"], &event["lastTimestamp"], &event["firstTimestamp"],
        &event["eventTime"], &event["metadata"]["creationTimestamp"]}) {
    if (const auto time = parse_time(stamp->string_or())) return *time;
  }
  return {};
}

}  // namespace keelson::sync::serve
