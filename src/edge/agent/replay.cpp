#include "agent/replay.h"

#include <utility>

#include <keelson/core/backoff.h>
#include <keelson/core/log.h>
#include <keelson/core/merge_patch.h>

#include "agent/edits.h"
#include "agent/endpoints.h"
#include "agent/kinds.h"
#include "agent/strategic_merge.h"

namespace keelson::edge::agent {
namespace {

constexpr Backoff write_backoff{.initial = std::chrono::seconds(1),
                                .limit = std::chrono::minutes(1)};
/// Far longer than a hub's watch lags.
constexpr Duration recent_for = std::chrono::seconds(30);
constexpr std::size_t max_recent_writes = 256;
/// The hub's limits, and over a minute on the way there: a link that is silent for less is kept.
constexpr Duration doubt_for =
    longest_request_wait + longest_request_run + std::chrono::seconds(80);

std::string object_path(const ObjectId& id) {
  return path_of(*find_kind(id.resource)->resource, id);
}

Failure try_again(const Response& response) { return fail(Code::unavailable, cause_of(response)); }

}  // namespace

void Replay::send_due() {
  if (!upstream_.channel()) return;
  std::vector<ObjectId> due;
  for (const ObjectId& id : holdings_.with_unsent()) {
    if (under_way_.size() + due.size() >= window) break;
    const auto failed = failures_.find(id);
    const bool resting = failed != failures_.end() && clock_.now() < failed->second.retry;
    if (!resting && !under_way_.contains(id)) due.push_back(id);
  }
  for (const ObjectId& id : due) {
    if (const Result<> started = start(id); !started) note(id, started);
  }
}

void Replay::forget_old_writes() {
  std::erase_if(recent_,
                [&](const RecentWrite& write) { return clock_.now() - write.when > recent_for; });
  std::erase_if(failures_, [&](const auto& failed) {
    return !holdings_.with_unsent().contains(failed.first);
  });
}

void Replay::doubt(const ObjectId& id, const std::string& uid, const Json& touched) {
  if (touched.empty()) return;
  Doubt& known = doubts_[id];
  known = {uid, apply_merge_patch(known.uid == uid ? known.touched : Json(), touched),
           clock_.after(doubt_for)};
}

void Replay::doubt_backlog() {
  for (const ObjectId& id : holdings_.with_unsent()) {
    const Entry& entry = *holdings_.entry(id);
    doubt(id, entry.uid, entry.unsent.touched);
  }
}

void Replay::repeat_doubtful() {
  std::erase_if(doubts_, [&](const auto& pair) {
    const auto& [id, known] = pair;
    // The answer to a write that left earlier would clear the fields again.
    if (clock_.now() < known.ends || under_way_.contains(id)) return false;
    const Entry* entry = holdings_.visible(id);
    if (entry == nullptr || entry->uid != known.uid) return true;
    Unsent unsent = entry->unsent;
    unsent.touched =
        apply_merge_patch(known.touched, unsent.touched.empty() ? Json::object() : unsent.touched);
    return leave_unsent(id, std::move(unsent)).has_value();
  });
}

Result<> Replay::start(const ObjectId& id) {
  const Entry& entry = *holdings_.entry(id);
  Sent sent{.id = id, .uid = entry.uid, .version = entry.version};
  Request request{.path = object_path(id), .content_type = json_type, .discard_body = true};
  Outcome outcome = &Replay::deleted;
  if (entry.unsent.creation) {
    Json object = KEELSON_TRY(holdings_.object(id));
    object["metadata"].erase("resourceVersion");
    request.method = "POST";
    request.path = object_path({id.resource, id.ns});
    request.body = object.dump();
    outcome = &Replay::created;
  } else if (!entry.unsent.touched.empty()) {
    Json patch = patch_of_edits(entry.unsent.touched, KEELSON_TRY(holdings_.object(id)));
    if (!entry.uid.empty()) patch["metadata"]["uid"] = entry.uid;
    request.method = "PATCH";
    if (id.resource != csi_nodes) request.path += "/status";
    request.content_type = strategic_patch_type;
    request.body = sent.patch = patch.dump();
    sent.touched = entry.unsent.touched;
    outcome = &Replay::patched;
  } else {
    request.method = "DELETE";
    request.body = Json::object({{"apiVersion", "v1"},
                                 {"kind", "DeleteOptions"},
                                 {"gracePeriodSeconds", 0},
                                 {"preconditions", Json::object({{"uid", entry.uid}})}})
                       .dump();
  }
  call(std::move(request), std::move(sent), outcome);
  return {};
}

void Replay::call(Request request, Sent sent, Outcome outcome) {
  under_way_.insert(sent.id);
  upstream_.call(std::move(request),
                 [this, sent = std::move(sent), outcome](const Response& response) {
                   under_way_.erase(under_way_.find(sent.id));
                   if (response.status >= 500) doubt(sent.id, sent.uid, sent.touched);
                   const Entry* entry = holdings_.entry(sent.id);
                   if (entry == nullptr || entry->uid != sent.uid || !upstream_.channel()) return;
                   const Result<> taken = (this->*outcome)(sent, *entry, response);
                   if (!under_way_.contains(sent.id)) note(sent.id, taken);
                 });
}

void Replay::note(const ObjectId& id, const Result<>& result) {
  if (result) {
    failures_.erase(id);
    return;
  }
  Failures& failures = failures_[id];
  failures.retry = clock_.after(write_backoff.delay(++failures.count));
  if (failures.count == 3) {
    log::warn("a write keeps failing, and stays in the backlog",
              {{"path", object_path(id)}, {"error", result.error().text()}});
  }
}

Result<> Replay::leave_unsent(const ObjectId& id, Unsent rest) {
  Transaction transaction(holdings_);
  KEELSON_TRY(transaction.set_unsent(id, std::move(rest)));
  // If a power cut undoes this, the write is only sent again.
  return transaction.commit(Durability::eventually);
}

Result<> Replay::created(const Sent& sent, const Entry& entry, const Response& response) {
  if (!succeeded(response) && response.status != 409) return try_again(response);
  return leave_unsent(sent.id, {.touched = entry.unsent.touched});
}

Result<> Replay::patched(const Sent& sent, const Entry& entry, const Response& response) {
  if (worth_retrying(response)) return try_again(response);
  if (response.status == 404) return leave_unsent(sent.id, {});
  if (!succeeded(response)) {
    ++refused_;
    log::warn("a write of the kubelet's was refused",
              {{"path", object_path(sent.id)}, {"error", cause_of(response)}});
    call({.method = "GET", .path = object_path(sent.id)}, sent, &Replay::read_back);
    return {};
  }
  if (recent_.size() == max_recent_writes) recent_.erase(recent_.begin());
  recent_.push_back({.id = sent.id,
                     .origin_version = version_of(Json::parse(response.body).value_or(Json())),
                     .patch = sent.patch,
                     .when = clock_.now()});
  if (entry.version != sent.version) return {};
  return leave_unsent(sent.id, {.deletion = entry.unsent.deletion});
}

// The kubelet was told that its write had worked. Showing it what the server has makes it try
// again by its own rules, and keeps one bad field from blocking every later write.
Result<> Replay::read_back(const Sent& sent, const Entry& entry, const Response& response) {
  if (response.status == 404) return leave_unsent(sent.id, {});
  if (!succeeded(response)) return try_again(response);
  const Json real = KEELSON_TRY(Json::parse(response.body));
  if (real["metadata"]["uid"].string_or() != entry.uid) return leave_unsent(sent.id, {});
  // What has been written since may be what mends it, or a pod's last word.
  if (entry.version != sent.version) return {};
  Entry next = entry;
  next.unsent.touched = {};
  Json object = with_writable_parts(sent.id.resource, KEELSON_TRY(holdings_.object(sent.id)), real);
  Transaction transaction(holdings_);
  transaction.put(sent.id, std::move(next), std::move(object));
  KEELSON_TRY(correct_endpoints(transaction));
  return transaction.commit(Durability::at_once);
}

Result<> Replay::deleted(const Sent& sent, const Entry& /*entry*/, const Response& response) {
  const bool gone = succeeded(response) || response.status == 404 || response.status == 409;
  return gone ? leave_unsent(sent.id, {}) : try_again(response);
}

}  // namespace keelson::edge::agent
