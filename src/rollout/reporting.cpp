#include "reporting.h"

#include <algorithm>

#include <keelson/core/log.h>
#include <keelson/runtime/conditions.h>

#include "writes.h"

namespace keelson::rollout {
namespace {

// A large status takes the server longer, and no gate can be announced meanwhile.
Duration root_interval(std::size_t shards) {
  return std::chrono::milliseconds(std::clamp<std::size_t>(50 * shards, 500, 5000));
}

constexpr std::chrono::seconds shard_interval{5};

bool is_due(Pass& pass, const Document& object, const Json& status, Duration interval) {
  if (status == object.status()) return false;
  const std::optional<Instant>& last = pass.memory.reported[object.uid].at;
  return !last || differs_in_substance(object.status(), status) ||
         pass.memory.timers.reached(*last + interval);
}

// The notices, and a turn of the Progressing condition if there is one.
std::vector<Notice> news_of(const Document& root, const Json& status, const Survey& survey) {
  std::vector<Notice> notices = survey.notices;
  const Json& after = find_condition(status, "Progressing");
  const std::string_view reason = after["reason"].string_or();
  if (find_condition(root.status(), "Progressing")["reason"] != reason) {
    const bool fine = after["status"] == "True" || reason == "Complete" ||
                      reason == "CanaryReached" || reason == "Paused";
    notices.push_back({std::string(reason), std::string(after["message"].string_or()), !fine});
  }
  return notices;
}

void tell(const Target& target, const Object& root, const Notice& notice, EventRecorder& events) {
  log::info("rollout state", {{"for", target.text()},
                              {"namespace", target.key.ns},
                              {"state", notice.reason},
                              {"detail", notice.message}});
  if (notice.warning) {
    events.warning(root, notice.reason, notice.message);
  } else {
    events.normal(root, notice.reason, notice.message);
  }
}

Recording recording_of(const Pass& pass, const Ledger& ledger) {
  Recording recording{pass.root, ledger};
  for (const auto& intent : ledger.creating) recording.new_workers.insert(intent.worker);
  for (const auto& intent : pass.stored.creating) recording.new_workers.erase(intent.worker);
  return recording;
}

template <class... Values>
std::uint64_t digest(const Values&... values) {
  std::uint64_t sum = 0;
  ((sum = sum * 0x100000001b3 + std::hash<Values>()(values)), ...);
  return sum;
}

}  // namespace

Result<bool> report_root(Pass& pass, const Findings& findings, bool at_once,
                         std::vector<Instant> causes, EventRecorder& events) {
  Memory& memory = pass.memory;
  const Ledger& ledger = findings.survey.ledger;
  const bool all_wait = ledger.must_replace(pass.stored);
  if (memory.recording) return !all_wait;

  Json status = root_status(*pass.root, findings);
  status["ledger"] = ledger.json();
  if (!at_once && !is_due(pass, *pass.root, status, root_interval(findings.shards.size()))) {
    return true;
  }

  status["ledger"]["sequence"] = ledger.sequence + 1;
  const auto on_answer =
      [&memory, &events, target = pass.target,
       news = news_of(*pass.root, status, findings.survey)](const Result<Object>& answer) {
        memory.recording.reset();
        memory.reserve.end_recording(answer.has_value());
        if (!answer) {
          memory.outbox.discard_held();
          return false;
        }
        memory.outbox.release_held();
        memory.knowledge.note_ledger(*answer);
        memory.reported[memory.uid].at = memory.timers.now();
        for (const Notice& notice : news) tell(target, *answer, notice, events);
        return true;
      };
  Batch batch(pass, {Errand::report});
  Dispatch* sent = batch.add(
      Errand::report, writes::replace_status(pass.target.resource(), *pass.root, std::move(status)),
      pass.root.get(), on_answer);
  if (sent == nullptr) return false;
  sent->causes = std::move(causes);
  KEELSON_TRY(batch.post());
  // The answer brings another pass, which finds the rest to do.
  memory.recording = recording_of(pass, ledger);
  memory.recording->blocks = all_wait;
  memory.reserve.begin_recording(ledger);
  return true;
}

Result<bool> report_shards(Pass& pass, const Findings& findings) {
  if (pass.target.kind != Target::Kind::shard_group) return true;
  Memory& memory = pass.memory;
  const std::uint64_t common =
      digest(pass.root->generation, findings.overdue, findings.refused, findings.plan.floor,
             findings.obstacle.value_or(Obstacle()).message, findings.survey.group.versions,
             findings.plan.merging_into, findings.removed_shards);
  Batch batch(pass, {Errand::report_shards});
  // All at once would keep the events that arrive meanwhile waiting.
  std::size_t turns = std::max<std::size_t>(6, findings.shards.size() / 16);
  std::size_t index = 0;
  for (; index < findings.shards.size() && turns > 0; ++index) {
    const Shared<Document>& set = findings.survey.shards[index].set;
    if (!set || memory.outbox.has(set->uid)) continue;
    // Working a status out costs more than planning its shard, and few passes would write it.
    const ShardReport& shard = findings.shards[index];
    const bool moving = shard.wait == Wait::own_pods || shard.wait == Wait::other_shard;
    const std::uint64_t substance =
        digest(common, set->generation, shard.complete, shard.replacing, shard.problem.empty(),
               moving ? Wait::own_pods : shard.wait);
    Reported& last = memory.reported[set->uid];
    if (std::exchange(last.substance, substance) == substance && last.at && !shard.complete &&
        !memory.timers.reached(*last.at + shard_interval)) {
      continue;
    }
    const std::uint64_t all =
        digest(substance, set->version, shard.workers, shard.ready, shard.allocated, shard.leaving,
               shard.available, shard.entry.dump());
    if (all == last.settled) continue;

    Json status = shard_status(findings, index);
    if (status == set->status()) last.settled = all;
    if (!is_due(pass, *set, status, shard_interval)) continue;
    const Dispatch* sent = batch.add(
        Errand::report_shards, writes::replace_status(rolling_sets(), *set, std::move(status)),
        set.get(), [&memory, uid = set->uid](const Result<Object>& answer) {
          memory.reported[uid].at = answer ? std::optional(memory.timers.now()) : std::nullopt;
          return false;
        });
    if (sent != nullptr) --turns;
  }
  KEELSON_TRY(batch.post());
  return index == findings.shards.size();
}

}  // namespace keelson::rollout
