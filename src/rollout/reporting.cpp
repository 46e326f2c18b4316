#include "reporting.h"

#include <keelson/core/log.h>
#include <keelson/runtime/conditions.h>

#include "writes.h"

namespace keelson::rollout {
namespace {

constexpr std::chrono::milliseconds root_interval{500};
constexpr std::chrono::seconds shard_interval{5};

bool is_due(Pass& pass, const Document& object, const Json& status, Duration interval) {
  if (status == object.status()) return false;
  const auto last = pass.memory.reported.find(object.uid);
  return last == pass.memory.reported.end() || differs_in_substance(object.status(), status) ||
         pass.memory.timers.reached(last->second + interval);
}

void announce_turn(const Pass& pass, const Object& root, const Json& status,
                   EventRecorder& events) {
  const Json& before = find_condition(pass.root->status(), "Progressing");
  const Json& after = find_condition(status, "Progressing");
  if (before["reason"] == after["reason"]) return;
  const std::string_view reason = after["reason"].string_or();
  const std::string_view message = after["message"].string_or();
  log::info("rollout state", {{"for", pass.target.text()},
                              {"namespace", pass.target.key.ns},
                              {"state", reason},
                              {"detail", message}});
  if (after["status"] == "True" || reason == "Complete" || reason == "CanaryReached" ||
      reason == "Paused") {
    events.normal(root, reason, message);
  } else {
    events.warning(root, reason, message);
  }
}

void announce_notices(const Pass& pass, const Object& root, const std::vector<Notice>& notices,
                      EventRecorder& events) {
  for (const Notice& notice : notices) {
    log::info("replica", {{"for", pass.target.text()},
                          {"namespace", pass.target.key.ns},
                          {"state", notice.reason},
                          {"detail", notice.message}});
    if (notice.warning) {
      events.warning(root, notice.reason, notice.message);
    } else {
      events.normal(root, notice.reason, notice.message);
    }
  }
}

}  // namespace

Result<bool> report_root(Pass& pass, const Findings& findings, bool force, EventRecorder& events) {
  const Ledger& ledger = findings.survey.ledger;
  Json status = root_status(*pass.root, findings);
  status["ledger"] = ledger.json();
  if (!force && !ledger.must_replace(pass.stored) &&
      !is_due(pass, *pass.root, status, root_interval)) {
    return true;
  }

  status["ledger"]["sequence"] = ledger.sequence + 1;
  Batch batch(pass, {Errand::report});
  batch.add(Errand::report, writes::replace_status(pass.target.resource(), *pass.root, status),
            pass.root.get(), [&](const Result<Object>& answer) {
              if (!answer) return false;
              pass.memory.knowledge.note_ledger(*answer);
              pass.memory.reported[pass.root->uid] = pass.memory.timers.now();
              pass.stored.sequence = ledger.sequence + 1;
              announce_turn(pass, *answer, status, events);
              announce_notices(pass, *answer, findings.survey.notices, events);
              return true;
            });
  return batch.send();
}

Result<> report_shards(Pass& pass, const Findings& findings) {
  if (pass.target.kind != Target::Kind::shard_group) return {};
  Batch batch(pass, {Errand::report_shards});
  for (std::size_t index = 0; index < findings.shards.size(); ++index) {
    const Shared<Document>& set = findings.survey.shards[index].set;
    if (!set) continue;
    Json status = shard_status(findings, index);
    if (!is_due(pass, *set, status, shard_interval)) continue;
    batch.add(Errand::report_shards,
              writes::replace_status(rolling_sets(), *set, std::move(status)), set.get(),
              [&pass, &set](const Result<Object>& answer) {
                if (answer) pass.memory.reported[set->uid] = pass.memory.timers.now();
                return false;
              });
  }
  KEELSON_TRY(batch.send());
  return {};
}

}  // namespace keelson::rollout
