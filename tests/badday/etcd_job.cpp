// One EtcdCluster on the real node, which is changed all day while a client writes to it.

#include <algorithm>
#include <mutex>
#include <optional>
#include <set>

#include <fmt/format.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "day.h"
#include "etcd/fixture/writer.h"
#include "etcd_ledger.h"
#include "objects/pods.h"
#include "support/cluster.h"
#include "trail.h"

namespace keelson::badday {
namespace etcd_workload {
namespace {

namespace fixture = test::etcd_fixture;
using namespace std::chrono_literals;
using test::must;

constexpr const char* ns = "etcd";
constexpr const char* store = "store";
constexpr const char* job_image = "example.com/keelson:1";
constexpr int kinds_of_change = 4;

constexpr const char* on_the_real_node = R"(
spec:
  template:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [real-node]}]
)";

constexpr const char* claim_for_backups = R"(
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backups}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
)";

constexpr const char* a_backup = R"(
apiVersion: keelson.dev/v1alpha1
kind: EtcdBackup
spec:
  cluster: store
  storage: {volume: {claimName: backups}}
  job: {nodeSelector: {kubernetes.io/hostname: real-node}}
)";

// Of a member's pod or claim.
std::optional<int> ordinal_in(std::string_view name) {
  const std::string stem = std::string(store) + "-etcd-";
  const std::size_t at = name.find(stem);
  if (at == std::string_view::npos) return std::nullopt;
  const auto number = parse_int(name.substr(at + stem.size()));
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

MemberPod member_in(const Json& pod, int ordinal, bool gone) {
  const Json& metadata = pod["metadata"];
  const auto says_ready = [](const Json& condition) {
    return condition["type"] == "Ready" && condition["status"] == "True";
  };
  return {.ordinal = ordinal,
          .uid = std::string(metadata["uid"].string_or()),
          .voting = metadata["labels"][etcd::objects::voting_label] == "true",
          .ready = std::ranges::any_of(pod["status"]["conditions"].items(), says_ready),
          .deleted = gone || metadata.contains("deletionTimestamp")};
}

// As etcd's own tool reads it. 0 if it can't.
std::int64_t revision_in(const std::string& snapshot) {
  const Output read = must(run_process({fixture::etcd_program("etcdctl", fixture::new_version),
                                        {"snapshot", "status", "-wjson", snapshot}}));
  return Json::parse(read.out).value_or(Json()).get("revision").int_or();
}

class EtcdJob final : public Job {
 public:
  explicit EtcdJob(Day& day) : day_(day) {}

  [[nodiscard]] std::string name() const override { return "etcd"; }

  void start() override {
    day_.make_namespace(ns);
    stage_.emplace(ns);
    follow_the_record();
    load_etcd(fixture::old_version);
    Json manifest = fixture::Stage::manifest(store, size_, on_the_real_node);
    manifest["spec"]["version"] = fixture::old_version;
    stage_->apply(manifest);
    stage_->apply(fixture::yaml(claim_for_backups));
    load_etcd(fixture::new_version);
    must(day_.node().load({.name = job_image, .programs = {test::built_program("keelson")}}));
    writer_.emplace(*stage_, store);
    // The other two members join under the faults.
    writer_->await_progress(1);
    members_ = stage_->etcd(store).with_timeout(1s);
  }

  void drive(Random& random, const std::stop_token& stop) override {
    if (!pause(1s, stop)) return;
    const std::int64_t revision = ask_members();
    const Instant now = Clock::system().now();
    if (revision > 0 && now >= next_backup_) {
      next_backup_ = now + 3min;
      backups_["backup-" + std::to_string(backups_.size())] = revision;
    }
    request_backups();
    // The shortest day has no time to wait for the end of more than the upgrade.
    if (day_.settings().length == Duration() && changes_ > 0) return;
    if (now < next_change_ || !unsettled().empty()) return;
    next_change_ = now + std::chrono::seconds(20 + random() % 30);
    change(random);
  }

  [[nodiscard]] Verdict verify() override {
    day_.record().catch_up();
    Verdict verdict;
    // Without a quorum there is nobody to ask.
    if (ledger().breaches().empty()) {
      request_backups();
      ask_members();
      verdict.pending = unsettled();
      append(verdict.pending, check_backups());
      if (verdict.pending.empty()) check_writes();
    }
    verdict.breaches = ledger().breaches();
    verdict.breaches.insert(verdict.breaches.end(), losses_.begin(), losses_.end());
    if (day_.settings().is_long() && changes_ < kinds_of_change) {
      verdict.breaches.push_back(fmt::format("it got through only {} changes", changes_));
    }
    verdict.summary = fmt::format(
        "{} changes, {} pods deleted and {} backups; {} acknowledged writes, with pauses of up to "
        "{}",
        changes_, ledger().pods_deleted(), backups_.size(), writer_->acknowledged(),
        format_duration(longest_pause_));
    return verdict;
  }

  [[nodiscard]] Lines plant() override {
    await("a key to be spoilt", [&] {
      return members_->put(stage_->endpoint(store, 0), "numbered/0", "spoilt").has_value();
    });
    check_writes();
    must(write_file(file_of(stage_->get("etcdbackups", "backup-0")), "spoilt"));
    check_backups();
    for (int ordinal = 1; ordinal < size_; ++ordinal) stage_->remove("pods", member(ordinal));
    return {"acknowledged writes are lost", "backup-0 lacks revision", "took the quorum away"};
  }

 private:
  static std::string member(int ordinal) {
    return std::string(store) + "-etcd-" + std::to_string(ordinal);
  }

  void load_etcd(std::string_view version) const {
    must(day_.node().load({.name = std::string(fixture::repository) + ":v" + std::string(version),
                           .programs = {fixture::etcd_program("etcd", version)}}));
  }

  void follow_the_record() {
    Record& record = day_.record();
    record.follow(etcd::objects::clusters(), ns, [this](const Change& change) {
      const Json cluster = must(change.object.json());
      const std::lock_guard lock(mutex_);
      ledger_.resized(static_cast<int>(cluster["spec"]["size"].int_or()));
    });
    record.follow(*find_builtin_resource("v1", "Pod"), ns, [this](const Change& change) {
      const auto ordinal = ordinal_in(change.object.name());
      if (!ordinal) return;
      const MemberPod pod = member_in(must(change.object.json()), *ordinal, change.deleted);
      const std::lock_guard lock(mutex_);
      ledger_.changed(pod);
    });
    const Resource& claims = *find_builtin_resource("v1", "PersistentVolumeClaim");
    record.follow(claims, ns, [this](const Change& change) {
      const auto ordinal = ordinal_in(change.object.name());
      const std::lock_guard lock(mutex_);
      if (ordinal && change.deleted) ledger_.claim_deleted(*ordinal);
    });
  }

  // Gives a revision that the cluster has reached, or 0 if nobody answers.
  std::int64_t ask_members() {
    std::int64_t revision = 0;
    for (const Json& pod : stage_->pods(store)) {
      const auto status = members_->status(etcd::objects::endpoint_of(pod));
      if (!status) continue;
      revision = std::max(revision, status->revision);
      const std::lock_guard lock(mutex_);
      ledger_.answered_as(status->cluster_id);
    }
    return revision;
  }

  // What the operator says counts only if the pods and the members bear it out.
  Lines unsettled() {
    const Json cluster = stage_->get("etcdclusters", store);
    const Json& status = cluster["status"];
    size_ = static_cast<int>(cluster["spec"]["size"].int_or());
    if (status["phase"] != "Running" ||
        status["observedGeneration"] != cluster["metadata"]["generation"]) {
      return {"the EtcdCluster isn't running by its spec: " + status["conditions"].dump()};
    }
    const std::vector<Json> pods = stage_->pods(store);
    if (std::ssize(pods) != size_) return {"there are " + std::to_string(pods.size()) + " pods"};
    const etcd::rpc::Client patient = members_->with_timeout(10s);
    for (const Json& pod : pods) {
      const std::string called(pod["metadata"]["name"].string_or());
      const std::string url = etcd::objects::endpoint_of(pod);
      const MemberPod facts = member_in(pod, 0, false);
      if (!facts.ready || !facts.voting || facts.deleted || !patient.check_quorum(url)) {
        return {called + " is no healthy voter"};
      }
      if (must(patient.status(url)).version != cluster["spec"]["version"].string_or() ||
          std::ssize(must(patient.members(url))) != size_) {
        return {called + " has another version or other members than the spec"};
      }
      for (const Json& flag : cluster["spec"]["template"]["extraArgs"].items()) {
        if (pod["spec"].dump().find(flag.string_or()) != std::string::npos) continue;
        return {called + " lacks " + flag.dump()};
      }
    }
    return {};
  }

  // Only a settled cluster is changed, so that a quorum which goes was taken by the operator.
  void change(Random& random) {
    const std::string what = changes_ == 0       ? upgrade()
                             : changes_ % 3 == 1 ? delete_a_pod(random)
                             : changes_ % 3 == 2 ? resize(random)
                                                 : reconfigure();
    ++changes_;
    day_.say("  etcd: " + what);
  }

  std::string set_spec(const std::string& fields) {
    stage_->patch(store, "spec: {" + fields + "}");
    return fields;
  }

  std::string upgrade() { return set_spec(fmt::format("version: {}", fixture::new_version)); }

  std::string resize(Random& random) {
    return set_spec(fmt::format("size: {}", size_ == 3 ? 4 + random() % 2 : 3));
  }

  std::string reconfigure() {
    return set_spec(fmt::format("template: {{extraArgs: [snapshot-count={}]}}", 1000 + changes_));
  }

  std::string delete_a_pod(Random& random) {
    const auto victim = member(static_cast<int>(random() % static_cast<std::uint64_t>(size_)));
    stage_->remove("pods", victim);
    return victim + " is deleted";
  }

  void request_backups() {
    for (; requested_ < backups_.size(); ++requested_) {
      Json backup = fixture::yaml(a_backup);
      backup["metadata"]["name"] = "backup-" + std::to_string(requested_);
      stage_->apply(backup);
    }
  }

  [[nodiscard]] std::string file_of(const Json& backup) const {
    const Json claim = stage_->get("persistentvolumeclaims", "backups");
    return fmt::format("{}/real-node/volumes/{}/{}/{}/{}.db", test::cluster().directory(),
                       claim["spec"]["volumeName"].string_or(), ns, store,
                       backup["status"]["snapshot"]["id"].string_or());
  }

  // Gives those that are still under way.
  Lines check_backups() {
    Lines pending;
    for (const auto& [called, revision] : backups_) {
      const Json backup = stage_->get("etcdbackups", called);
      const Json& status = backup["status"];
      if (status["phase"] == "Failed") {
        losses_.insert(called + " has failed: " + status["message"].dump());
      } else if (status["phase"] != "Succeeded") {
        pending.push_back(called + " is under way: " + status["message"].dump());
      } else if (revision_in(file_of(backup)) < revision) {
        losses_.insert(fmt::format("{} lacks revision {}", called, revision));
      }
    }
    return pending;
  }

  void check_writes() {
    writer_->stop();
    longest_pause_ = std::max<Duration>(longest_pause_, writer_->take_longest_pause());
    const std::vector<int> missing = writer_->missing();
    if (missing.empty()) return;
    losses_.insert(fmt::format("{} acknowledged writes are lost, from number {} on", missing.size(),
                               missing.front()));
  }

  EtcdLedger ledger() {
    const std::lock_guard lock(mutex_);
    return ledger_;
  }

  Day& day_;
  std::mutex mutex_;
  EtcdLedger ledger_;  // Under the mutex.
  std::optional<fixture::Stage> stage_;
  std::optional<fixture::Writer> writer_;
  std::optional<etcd::rpc::Client> members_;
  int size_ = 3;
  Instant next_change_;
  Instant next_backup_;
  int changes_ = 0;
  std::map<std::string, std::int64_t> backups_;  // With a revision that each must have.
  std::size_t requested_ = 0;
  Duration longest_pause_{};
  std::set<std::string> losses_;
};

}  // namespace
}  // namespace etcd_workload

std::unique_ptr<Job> etcd_job(Day& day) { return std::make_unique<etcd_workload::EtcdJob>(day); }

}  // namespace keelson::badday
