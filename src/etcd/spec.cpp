#include "spec.h"

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include <keelson/core/text.h>

#include "plan/observation.h"
#include "stored.h"

namespace keelson::etcd {
namespace {

Failure bad_field(std::string_view field, const std::string& rule) {
  return fail(Code::invalid, "spec." + std::string(field) + " " + rule);
}

Result<> read_membership(const Json& fields, Spec& spec) {
  const std::int64_t size = fields["size"].int_or();
  if (size < 1 || size > plan::max_members) return bad_field("size", "must be from 1 to 7");
  spec.size = static_cast<int>(size);

  const Json& learners = fields["learners"];
  if (learners.empty()) return {};
  const auto ordinal = parse_int(learners[0].string_or());
  if (learners.size() > 1 || !ordinal || *ordinal < 0 || *ordinal >= size) {
    return bad_field("learners", R"(may name one ordinal below spec.size, such as ["3"])");
  }
  if (size == 1) return bad_field("learners", "leaves no voter. Raise spec.size");
  spec.learner = static_cast<int>(*ordinal);
  return {};
}

Result<> read_healing(const Json& healing, Spec& spec) {
  for (const auto& [field, value] :
       {std::pair{"replaceAfter", &spec.replace_after}, {"rebuildAfter", &spec.rebuild_after}}) {
    if (healing[field].is_null()) continue;
    const auto span = parse_duration(healing[field].string_or());
    const bool never = span && *span == Duration::zero() && value == &spec.replace_after;
    // Less would act on an election or a restart.
    if (!span || (*span < std::chrono::seconds(5) && !never) || *span > std::chrono::hours(8760)) {
      return bad_field(std::string("healing.") + field,
                       "must be a duration from 5s to 8760h, such as 10m");
    }
    *value = *span;
  }
  constexpr std::array<std::pair<std::string_view, RebuildFrom>, 4> sources{
      {{"Never", RebuildFrom::never},
       {"Survivor", RebuildFrom::survivor},
       {"Backup", RebuildFrom::backup},
       {"SurvivorOrBackup", RebuildFrom::survivor_or_backup}}};
  for (const auto& [name, source] : sources) {
    if (healing["rebuildFrom"].string_or("Never") != name) continue;
    spec.rebuild_from = source;
    return {};
  }
  return bad_field("healing.rebuildFrom", "must be Never, Survivor, Backup or SurvivorOrBackup");
}

Result<> read_storage(const Json& fields, Spec& spec) {
  const std::string_view policy = fields["deletionPolicy"].string_or("Retain");
  if (policy != "Retain" && policy != "Delete") {
    return bad_field("deletionPolicy", "must be Retain or Delete");
  }
  spec.delete_volumes = policy == "Delete";

  if (const Json& above = fields["upkeep"]["defragmentAbove"]; !above.is_null()) {
    const auto bytes = Quantity::from_json(above);
    if (!bytes || (bytes->units() != 0 && bytes->units() < (1 << 20))) {
      return bad_field("upkeep.defragmentAbove", "must be a size of at least 1Mi, or 0 for never");
    }
    spec.defragment_above = bytes->units();
  }

  std::string_view quota;
  for (const Json& variable : spec.pod_template.get("env").items()) {
    if (variable["name"] == "ETCD_QUOTA_BACKEND_BYTES") quota = variable["value"].string_or();
  }
  if (const auto flag = spec.flags.find("quota-backend-bytes"); flag != spec.flags.end()) {
    quota = flag->second;
  }
  if (const std::int64_t bytes = parse_int(quota).value_or(0); bytes != 0) {
    spec.quota_bytes = bytes > 0 ? bytes : INT64_MAX;
  }
  spec.storage =
      KEELSON_TRY(Quantity::from_json(spec.claim_spec.get("resources")["requests"]["storage"]));
  return {};
}

Json source_of(const Json& cluster) {
  Json source = Json::object({{"spec", cluster["spec"]}, {"annotations", Json::object()}});
  for (const auto& [key, value] : cluster["metadata"]["annotations"].members()) {
    if (key.starts_with("etcdcluster.etcd.tkestack.io/") || key.starts_with("etcd.keelson.dev/") ||
        key.starts_with("service.kubernetes.io/")) {
      source["annotations"][key] = value;
    }
  }
  return source;
}

}  // namespace

Result<Spec> parse_spec(const Json& cluster) {
  Spec spec;
  static_cast<objects::Blueprint&>(spec) = KEELSON_TRY(objects::read_blueprint(cluster));
  const auto version = Version::parse(spec.version);
  if (!version || *version < Version{3, 4, 0}) {
    return bad_field("version",
                     "must be 3.4.0 or later, without a v, and is " + quote(spec.version));
  }
  KEELSON_TRY(read_membership(cluster["spec"], spec));
  KEELSON_TRY(read_healing(cluster["spec"]["healing"], spec));
  KEELSON_TRY(read_storage(cluster["spec"], spec));
  spec.source = source_of(cluster);
  return spec;
}

Result<Spec> spec_in_force(const Json& cluster) {
  const Json accepted = KEELSON_TRY(read_stored(cluster["status"])).accepted;
  if (accepted.is_null()) return parse_spec(cluster);
  Json earlier = cluster;
  earlier["spec"] = accepted["spec"];
  earlier["metadata"]["annotations"] = accepted["annotations"];
  return parse_spec(earlier);
}

plan::Goal goal_of(const Spec& spec) {
  const bool either = spec.rebuild_from == RebuildFrom::survivor_or_backup;
  return {.name = spec.name,
          .size = spec.size,
          .learner = spec.learner,
          .version = Version::parse(spec.version).value_or(Version{}),
          .logs_in = !spec.credential_secret.empty(),
          .peer_tls = static_cast<bool>(spec.tls.peer),
          .replace_after = spec.replace_after,
          .rebuild_from_survivor = either || spec.rebuild_from == RebuildFrom::survivor,
          .rebuild_from_backup = either || spec.rebuild_from == RebuildFrom::backup,
          .rebuild_after = spec.rebuild_after,
          .defragment_above = spec.defragment_above,
          .quota_bytes = spec.quota_bytes};
}

std::string peer_url_with(const Spec& spec, int ordinal, bool tls) {
  return (tls ? "https://" : "http://") + spec.member_host(ordinal) + ":" +
         std::to_string(objects::peer_port);
}

std::string initial_cluster_of(const Spec& spec, const plan::Record& record) {
  std::string list;
  for (const plan::Member& member : record.members) {
    if (member.ordinal < 0) continue;
    list += (list.empty() ? "" : ",") + spec.member(member.ordinal) + "=" +
            peer_url_with(spec, member.ordinal, member.peer_tls);
  }
  return list;
}

}  // namespace keelson::etcd
