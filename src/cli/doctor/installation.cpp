#include "installation.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include <fmt/format.h>

#include <keelson/runtime/conditions.h>

namespace keelson::cli::doctor {
namespace {

constexpr std::chrono::seconds time_to_answer{5};

using Paths = std::set<std::string>;

void add_paths(const Json& schema, const std::string& path, Paths& paths) {
  if (!schema.is_object()) return;
  paths.insert(path);
  for (const Json& value : schema["enum"].items()) paths.insert(path + '=' + value.dump());
  for (const auto& [name, field] : schema["properties"].members()) {
    add_paths(field, fmt::format("{}.{}", path, name), paths);
  }
  add_paths(schema["items"], path + "[]", paths);
  add_paths(schema["additionalProperties"], path + ".*", paths);
}

Paths paths_of(const Json& definition) {
  Paths paths;
  for (const Json& version : definition["spec"]["versions"].items()) {
    if (!version["served"].bool_or()) continue;
    const std::string name(version["name"].string_or());
    add_paths(version["schema"]["openAPIV3Schema"], name, paths);
    for (const auto& [subresource, settings] : version["subresources"].members()) {
      paths.insert(fmt::format("{}/{}", name, subresource));
    }
  }
  return paths;
}

std::string only_in(const Paths& these, const Paths& those) {
  std::vector<std::string> found;
  std::ranges::set_difference(these, those, std::back_inserter(found));
  return some_of(found, 1);
}

Finding judge_fit(std::string_view component, Fit fit, const std::string& kinds) {
  const std::string install = fmt::format("run `keelson install --controllers {}`", component);
  const auto finding = [&](Verdict verdict, std::string_view what, std::string fix) {
    return Finding{verdict, "definitions", fmt::format("{}: {}: {}", component, what, kinds),
                   std::move(fix)};
  };
  switch (fit) {
    case Fit::missing:
      return finding(Verdict::failed, "not installed", install);
    case Fit::foreign:
      return finding(Verdict::failed, "installed by another operator",
                     "to take its objects over, stop it and " + install);
    case Fit::not_established:
      return finding(Verdict::failed, "not served",
                     "`kubectl describe crd NAME` says why; remove what stands in the way");
    case Fit::older:
      return finding(Verdict::failed, "older than this Keelson, so the server drops fields",
                     install);
    default:
      return finding(Verdict::warning, "newer than this Keelson",
                     "upgrade Keelson; `keelson install` from this one would drop those fields");
  }
}

Time time_of(const Json& text) { return parse_time(text.string_or()).value_or(Time()); }

bool is_held(const Json& lease) { return !lease["spec"]["holderIdentity"].string_or().empty(); }

}  // namespace

Comparison compare_definition(const Json& ours, const Json& live) {
  if (live.is_null()) return {Fit::missing};
  if (live["metadata"]["labels"]["app.kubernetes.io/part-of"] != "keelson") return {Fit::foreign};
  if (live["metadata"].contains("deletionTimestamp")) {
    return {Fit::not_established, "being deleted"};
  }
  if (!condition_is_true(live["status"], "Established")) {
    return {Fit::not_established,
            std::string(find_condition(live["status"], "NamesAccepted")["message"].string_or())};
  }
  const Paths wanted = paths_of(ours);
  const Paths found = paths_of(live);
  if (const std::string lacking = only_in(wanted, found); !lacking.empty()) {
    return {Fit::older, "lacks " + lacking};
  }
  const std::string extra = only_in(found, wanted);
  return extra.empty() ? Comparison() : Comparison{Fit::newer, "has " + extra};
}

Findings judge_definitions(std::string_view component, const std::vector<ComparedKind>& kinds) {
  std::map<Fit, std::vector<std::string>> amiss;
  for (const auto& [name, comparison] : kinds) {
    if (comparison.fit == Fit::same) continue;
    amiss[comparison.fit].push_back(
        comparison.detail.empty() ? name : fmt::format("{} ({})", name, comparison.detail));
  }
  if (amiss.empty()) {
    return {{Verdict::ok, "definitions",
             fmt::format("{}: all {} are this Keelson's", component, kinds.size())}};
  }
  Findings findings;
  for (const auto& [fit, names] : amiss) {
    findings.push_back(judge_fit(component, fit, some_of(names, kinds.size())));
  }
  return findings;
}

bool is_controllers_lease(std::string_view name) {
  return name.find("keelson") != std::string_view::npos && !name.starts_with("keelson-edge");
}

bool is_overdue(const Json& lease, Time now) {
  const Json& spec = lease["spec"];
  const std::chrono::seconds duration(spec["leaseDurationSeconds"].int_or());
  return is_held(lease) && time_of(spec["renewTime"]) < now - duration;
}

Findings judge_leases(const std::vector<SeenLease>& leases, Time now) {
  const auto is_live = [&](const SeenLease& seen) {
    return is_held(seen.lease) && (seen.renewed || !is_overdue(seen.lease, now));
  };
  const Verdict vacant = std::ranges::any_of(leases, is_live) ? Verdict::warning : Verdict::failed;
  Findings findings;
  for (const SeenLease& seen : leases) {
    const Json& metadata = seen.lease["metadata"];
    const Json& spec = seen.lease["spec"];
    const std::string name =
        fmt::format("{}/{}", metadata["namespace"].string_or(), metadata["name"].string_or());
    const std::string_view holder = spec["holderIdentity"].string_or();
    if (is_live(seen)) {
      findings.push_back({Verdict::ok, "leader", fmt::format("{} holds {}", holder, name)});
      continue;
    }
    findings.push_back(
        {vacant, "leader",
         holder.empty() ? fmt::format("nobody holds {}", name)
                        : fmt::format("{} has not renewed {} since {}", holder, name,
                                      format_time(time_of(spec["renewTime"]))),
         "start `keelson run`, or read its log; if this lease is no longer used, delete it"});
  }
  return findings;
}

bool is_unattended(const Json& object, Time now) {
  const Json& metadata = object["metadata"];
  const Json& status = object["status"];
  // Its owner speaks for it.
  if (std::ranges::any_of(metadata["ownerReferences"].items(),
                          [](const Json& owner) { return owner["kind"] == "ShardGroup"; })) {
    return false;
  }
  // A deletion raises the generation, and takes as long as the draining does.
  if (metadata.contains("deletionTimestamp")) return false;
  const std::int64_t generation = metadata["generation"].int_or();
  if (!status.empty() && status["observedGeneration"].int_or(generation) >= generation) {
    return false;
  }
  Time written = time_of(metadata["creationTimestamp"]);
  for (const Json& entry : metadata["managedFields"].items()) {
    if (entry["fieldsV1"].contains("f:spec")) written = std::max(written, time_of(entry["time"]));
  }
  return written < now - time_to_answer;
}

}  // namespace keelson::cli::doctor
