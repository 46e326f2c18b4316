#include "observe.h"

#include <algorithm>
#include <charconv>
#include <thread>

#include <keelson/core/names.h>
#include <keelson/core/text.h>
#include <keelson/runtime/conditions.h>

#include "objects/pods.h"
#include "seeding.h"
#include "stored.h"

namespace keelson::etcd {
namespace {

constexpr std::chrono::seconds answer_timeout(3);
constexpr std::chrono::seconds overdue_after(30);

// A label can be taken off, so only a read by name proves that an object is missing. That is
// spared for ordinals that nothing is about to use.
Result<ByOrdinal<Json>> read_by_ordinal(const Client& client, const Resource& resource,
                                        const Spec& spec, const plan::Record& record) {
  const auto name_of = [&](int ordinal) {
    return resource == pod_resource() ? spec.member(ordinal) : spec.claim(ordinal);
  };
  const List<> listed = KEELSON_TRY(
      client.list(resource, spec.ns,
                  {.label_selector = std::string(objects::cluster_label) + "=" + spec.name}));
  ByOrdinal<Json> found;
  for (int ordinal = 0; ordinal < plan::max_members; ++ordinal) {
    const std::string name = name_of(ordinal);
    Json& entry = found.at(static_cast<std::size_t>(ordinal));
    const auto item =
        std::ranges::find_if(listed.items, [&](const Object& each) { return each.name() == name; });
    if (item != listed.items.end()) {
      entry = KEELSON_TRY(item->json());
    } else if (ordinal <= spec.size || record.find(ordinal) != nullptr || record.epoch == 0 ||
               record.seeding) {
      entry = KEELSON_TRY(read_object(client, resource, {spec.ns, name}));
    }
  }
  return found;
}

Result<plan::Volume> volume_facts(const Spec& spec, const Json& claim) {
  // One that an earlier cluster of this name owns is as good as deleted.
  const bool bequeathed =
      std::ranges::any_of(claim["metadata"]["ownerReferences"].items(), [&](const Json& owner) {
        return owner["kind"] == objects::clusters().kind && owner["uid"] != spec.uid;
      });
  return plan::Volume{.mark = KEELSON_TRY(read_mark(claim)),
                      .deleting = bequeathed || claim["metadata"].contains("deletionTimestamp"),
                      .lost = claim["status"]["phase"] == "Lost"};
}

plan::Pod pod_facts(const Spec& spec, int ordinal, const Json& pod, Time now) {
  const Json& metadata = pod["metadata"];
  const Json& status = pod["status"];
  const auto deadline = parse_time(metadata["deletionTimestamp"].string_or());
  const objects::Start start = objects::start_of(pod);
  plan::Pod facts{.owner = plan::Pod::Owner::none,
                  .start = start == objects::Start::resume ? plan::Start::resume
                           : start == objects::Start::join ? plan::Start::join
                                                           : plan::Start::found,
                  .created = parse_time(metadata["creationTimestamp"].string_or()).value_or(now),
                  .deleting = deadline.has_value(),
                  .overdue = deadline && now - *deadline > overdue_after,
                  .finished = status["phase"] == "Failed" || status["phase"] == "Succeeded",
                  .ready = condition_is_true(status, "Ready"),
                  .serving = metadata["labels"][objects::voting_label] == "true",
                  .no_data = objects::found_no_data(pod),
                  .retrying = objects::looks_for_data_again(pod, now),
                  .quota_bytes = objects::quota_of(pod)};
  facts.diskless = std::ranges::none_of(pod["spec"]["volumes"].items(), [&](const Json& volume) {
    return volume["persistentVolumeClaim"]["claimName"] == spec.claim(ordinal);
  });
  for (const Json& owner : metadata["ownerReferences"].items()) {
    if (!owner["controller"].bool_or()) continue;
    facts.owner = owner["uid"] == spec.uid ? plan::Pod::Owner::us : plan::Pod::Owner::other;
  }
  return facts;
}

// etcd serves its metrics even while it waits for a quorum, and nothing else.
std::optional<std::int64_t> revision_in_metrics(const Json& pod, const net::HttpClient& http,
                                                const std::stop_token& stop) {
  const std::string url = objects::metrics_url_of(pod);
  if (url.empty()) return std::nullopt;
  const auto response = http.send({.url = url + "/metrics",
                                   .deadline = std::chrono::steady_clock::now() + answer_timeout,
                                   .max_body = std::size_t{8} << 20},
                                  stop);
  constexpr std::string_view series = "\netcd_debugging_mvcc_current_revision ";
  const std::size_t at = response ? response->body.find(series) : std::string::npos;
  if (at == std::string::npos) return std::nullopt;
  const std::string& body = response->body;
  double revision = 0;
  std::from_chars(body.data() + at + series.size(), body.data() + body.size(), revision);
  if (!(revision >= 1 && revision < 9e18)) return std::nullopt;
  return static_cast<std::int64_t>(revision);
}

// What a better probe would have told the kubelet. Silence is no such word: the fault may be ours.
bool says_unhealthy(const Json& pod, const net::HttpClient& http, const std::stop_token& stop) {
  const auto response = http.send({.url = objects::metrics_url_of(pod) + "/health",
                                   .deadline = std::chrono::steady_clock::now() + answer_timeout},
                                  stop);
  return response && response->status == 503;
}

plan::Member member_facts(const Spec& spec, const rpc::Member& listed) {
  plan::Member member{.id = listed.id, .learner = listed.learner, .started = !listed.name.empty()};
  for (int ordinal = 0; ordinal < plan::max_members; ++ordinal) {
    for (const bool tls : {false, true}) {
      if (listed.peer_urls != std::vector{peer_url_with(spec, ordinal, tls)}) continue;
      member.ordinal = ordinal;
      member.peer_tls = tls;
    }
  }
  return member;
}

Result<> ask_member(const Spec& spec, const std::string& url, const rpc::Client& etcd,
                    plan::Slot& slot) {
  const rpc::Status status = KEELSON_TRY(etcd.status(url));
  const auto raised = [&](std::string_view alarm) {
    return std::ranges::any_of(status.errors, [&](const std::string& error) {
      return error.find(alarm) != std::string::npos;
    });
  };
  slot.revision = status.revision;
  slot.answer = {.id = status.member_id,
                 .leader = status.leader,
                 .version = Version::parse(status.version).value_or(Version{}),
                 .applied = status.raft_applied_index,
                 .db_size = status.db_size,
                 .db_size_in_use = status.db_size_in_use,
                 .no_space = raised("NOSPACE"),
                 .corrupt = raised("CORRUPT")};
  if (status.leader == 0) return fail(Code::unavailable, "it knows of no leader");
  if (status.learner) return {};

  KEELSON_TRY(etcd.check_quorum(url));
  std::vector<plan::Member> members;
  for (const rpc::Member& listed : KEELSON_TRY(etcd.members(url))) {
    plan::Member member = member_facts(spec, listed);
    // Two entries can't share a pod.
    if (std::ranges::count(members, member.ordinal, &plan::Member::ordinal) != 0)
      member.ordinal = -1;
    members.push_back(member);
  }
  slot.answer->members = std::move(members);
  return {};
}

// Says why etcd isn't running in this pod, or nothing if it is.
std::string why_not_running(const Json& pod) {
  const Json& status = pod["status"];
  if (objects::found_no_data(pod)) return "its volume holds no data";
  for (const Json& container : status["containerStatuses"].items()) {
    if (container["name"] != objects::container_name) continue;
    const Json& state = container["state"];
    if (state.contains("running")) return {};
    if (state.contains("terminated")) return "etcd has exited: see the pod's log";
    return "its container is waiting: " + std::string(state["waiting"]["reason"].string_or());
  }
  const std::string_view unplaced = find_condition(status, "PodScheduled")["message"].string_or();
  return unplaced.empty() ? "its pod is starting" : "its pod has no node: " + std::string(unplaced);
}

}  // namespace

const Resource& pod_resource() { return *find_builtin_resource("v1", "Pod"); }

const Resource& claim_resource() { return *find_builtin_resource("v1", "PersistentVolumeClaim"); }

Result<Json> read_object(const Client& client, const Resource& resource, const Key& key) {
  const auto object = client.get(resource, key);
  if (failed_with(object, Code::not_found)) return Json();
  if (!object) return fail(object.error());
  return object->json();
}

std::vector<Json> Holdings::existing_pods() const {
  std::vector<Json> existing(pods.begin(), pods.end());
  std::erase(existing, Json());
  return existing;
}

Result<Holdings> read_holdings(const Client& client, const Spec& spec, const plan::Record& record) {
  Holdings holdings;
  holdings.pods = KEELSON_TRY(read_by_ordinal(client, pod_resource(), spec, record));
  holdings.claims = KEELSON_TRY(read_by_ordinal(client, claim_resource(), spec, record));
  return holdings;
}

Result<Sighting> observe_members(const Spec& spec, const Holdings& holdings,
                                 const rpc::Client& etcd, const net::HttpClient& http, Time now,
                                 const std::stop_token& stop) {
  Sighting sighting{.seen = {.now = now}};
  const rpc::Client brief = etcd.with_timeout(answer_timeout).with_stop(stop);
  {
    std::vector<std::jthread> askers;
    for (int ordinal = 0; ordinal < plan::max_members; ++ordinal) {
      plan::Slot& slot = sighting.seen.at(ordinal);
      std::string& complaint = sighting.complaints.at(static_cast<std::size_t>(ordinal));
      const Json& claim = holdings.claim(ordinal);
      const Json& pod = holdings.pod(ordinal);
      if (!claim.is_null()) slot.volume = KEELSON_TRY(volume_facts(spec, claim));
      if (pod.is_null()) {
        complaint = claim.is_null() ? "it has no claim" : "it has no pod";
        continue;
      }
      slot.pod = pod_facts(spec, ordinal, pod, now);
      // The address of a pod that has ended may be another's by now.
      const std::string url = slot.pod->finished ? "" : objects::endpoint_of(pod);
      complaint = slot.pod->deleting ? "its pod is being deleted" : why_not_running(pod);
      if (url.empty()) continue;
      askers.emplace_back([&, url] {
        const auto asked = ask_member(spec, url, brief, slot);
        if (!asked && complaint.empty()) complaint = asked.error().message;
        if (!slot.revision) slot.revision = revision_in_metrics(pod, http, stop);
        if (!asked && slot.revision && slot.pod->ready && objects::is_ready_without_quorum(pod)) {
          slot.pod->ready = !says_unhealthy(pod, http, stop);
        }
      });
    }
  }
  if (stop.stop_requested()) return fail(Code::cancelled, "the operator is stopping");
  return sighting;
}

void note_outdated_pods(const Spec& spec, const Holdings& holdings, const plan::Record& record,
                        const std::string& trust, plan::Observation& seen) {
  for (int ordinal = 0; ordinal < plan::max_members; ++ordinal) {
    auto& facts = seen.at(ordinal).pod;
    if (!facts) continue;
    const Json& pod = holdings.pod(ordinal);
    const plan::KnownMember* member = record.find(ordinal);
    const bool tls = member != nullptr ? member->peer_tls : static_cast<bool>(spec.tls.peer);
    const std::string wanted = objects::revision(
        spec, {.ordinal = ordinal, .peer_url = peer_url_with(spec, ordinal, tls), .trust = trust});
    // etcd lets a member join only if it names exactly the members that there are.
    const bool stale_list = facts->start == plan::Start::join && member != nullptr &&
                            !member->started &&
                            pod["metadata"]["annotations"]["etcd.keelson.dev/initial-cluster"] !=
                                initial_cluster_of(spec, record);
    facts->outdated = stale_list || objects::revision_of(pod) != wanted;
  }
}

Result<> note_restore_request(const Json& cluster, plan::Observation& seen) {
  const Json& text = cluster["metadata"]["annotations"][restore_annotation];
  seen.awaits_restore = !text.is_null();
  if (text.is_null() || text == "await") return {};
  const Json request = Json::parse(text.string_or()).value_or(Json());
  const std::string id(request["id"].string_or());
  // The UID keeps a copied manifest from restoring a second time.
  if (request["format"] != 1 || request["cluster"] != cluster["metadata"]["uid"] ||
      !is_dns_label(id) || id.size() > 40 || request["source"].is_null()) {
    return fail(Code::invalid, "the annotation " + std::string(restore_annotation) +
                                   " is no request for this cluster. Remove it");
  }
  seen.restore = {id, std::string(truncate(request["description"].string_or(), 512)),
                  request["source"]};
  return {};
}

}  // namespace keelson::etcd
