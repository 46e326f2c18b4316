#include "agent/holdings.h"

#include <algorithm>
#include <utility>

#include <keelson/core/text.h>

#include "agent/records.h"

namespace keelson::edge::agent {
namespace {

/// One that the kubelet created here has no UID until it has been delivered.
bool same_life(const Entry& before, const Entry& after) {
  return before.uid == after.uid || before.uid.empty();
}

}  // namespace

std::uint64_t version_of(const Json& object) {
  const auto number = parse_int(object["metadata"]["resourceVersion"].string_or());
  return static_cast<std::uint64_t>(std::max<std::int64_t>(number.value_or(0), 0));
}

Result<> Holdings::load(const std::string& node, Time now) {
  node_ = node;
  const auto start = static_cast<std::uint64_t>(
      std::max<std::int64_t>(now.time_since_epoch() / std::chrono::microseconds(1), 1));
  StandingRecord record{.node = node, .standing = {.version = start, .last_removal = start}};
  KEELSON_TRY(store_.scan(standing_key, [&](std::string_view, std::string_view value) -> Result<> {
    record = KEELSON_TRY(StandingRecord::parse(value));
    return {};
  }));
  KEELSON_TRY(
      store_.scan(object_prefix, [&](std::string_view key, std::string_view value) -> Result<> {
        const ObjectId id = KEELSON_TRY(id_in_key(key));
        set(id, KEELSON_TRY(entry_in_record(value)));
        return {};
      }));
  if (record.node != node) {
    return fail(Code::malformed, "the store is that of the node " + quote(record.node));
  }
  if (record.objects != index_.size()) {
    return fail(Code::malformed, "the store has " + std::to_string(index_.size()) +
                                     " objects, and should have " + std::to_string(record.objects));
  }
  standing_ = record.standing;
  return {};
}

const Entry* Holdings::entry(const ObjectId& id) const {
  const auto found = index_.find(id);
  return found == index_.end() ? nullptr : &found->second;
}

const Entry* Holdings::visible(const ObjectId& id) const {
  const Entry* found = entry(id);
  return found != nullptr && !found->hidden ? found : nullptr;
}

Holdings::Range Holdings::of(const std::string& resource, const std::string& ns) const {
  const ObjectId past = ns.empty() ? ObjectId{resource + '\0'} : ObjectId{resource, ns + '\0'};
  return {index_.lower_bound({resource, ns}), index_.lower_bound(past)};
}

Result<std::string> Holdings::body(const ObjectId& id) const {
  return store_.get(object_key(id)).map(body_in_record);
}

Result<Json> Holdings::object(const ObjectId& id) const {
  return Json::parse(KEELSON_TRY(body(id)));
}

void Holdings::set(const ObjectId& id, std::optional<Entry> entry) {
  if (entry && entry->unsent.any()) {
    with_unsent_.insert(id);
  } else {
    with_unsent_.erase(id);
  }
  if (entry) {
    index_.insert_or_assign(id, *std::move(entry));
  } else {
    index_.erase(id);
  }
}

const Entry* Transaction::entry(const ObjectId& id) const {
  const auto edit = edits_.find(id);
  if (edit == edits_.end()) return holdings_.entry(id);
  return edit->second.entry ? &*edit->second.entry : nullptr;
}

Result<Json> Transaction::object(const ObjectId& id) const {
  const auto edit = edits_.find(id);
  return edit == edits_.end() ? holdings_.object(id) : Json::parse(edit->second.body);
}

std::vector<ObjectId> Transaction::changed(const std::string& resource) const {
  std::vector<ObjectId> ids;
  for (const auto& [id, edit] : edits_) {
    if (id.resource == resource) ids.push_back(id);
  }
  return ids;
}

void Transaction::put(const ObjectId& id, Entry entry, Json object) {
  const Entry* held = holdings_.entry(id);
  const bool continues = held != nullptr && same_life(*held, entry);
  // The end of an earlier object of that name takes a version of its own.
  if (held != nullptr && !continues) ++standing_.version;
  entry.version = ++standing_.version;
  entry.first_version = continues ? held->first_version : entry.version;
  object["metadata"]["resourceVersion"] = std::to_string(entry.version);
  edits_[id] = {.entry = std::move(entry), .body = object.dump(), .version = standing_.version};
}

Result<> Transaction::set_unsent(const ObjectId& id, Unsent unsent) {
  if (!edits_.contains(id)) {
    std::string body = KEELSON_TRY(holdings_.body(id));
    edits_[id] = {.entry = *holdings_.entry(id), .body = std::move(body)};
  }
  edits_[id].entry->unsent = std::move(unsent);
  return {};
}

void Transaction::remove(const ObjectId& id) {
  if (entry(id) != nullptr) edits_[id] = {.version = ++standing_.version};
}

void Transaction::mark_synced(Time now, bool cluster_network) {
  standing_.synced = now;
  standing_.cluster_network = cluster_network;
}

Result<std::vector<Change>> Transaction::visible_changes() {
  std::vector<Change> changes;
  for (const auto& [id, edit] : edits_) {
    const Entry* held = holdings_.visible(id);
    const bool shown = edit.entry && !edit.entry->hidden;
    if (edit.version == 0 || (held == nullptr && !shown)) continue;
    const bool replaced = held != nullptr && shown && !same_life(*held, *edit.entry);
    if (replaced || !shown) {
      standing_.last_removal = std::max(standing_.last_removal, edit.version - (replaced ? 1 : 0));
    }
    if (holdings_.observer_ == nullptr || !holdings_.observer_->cares_about(id)) continue;
    Change change{.id = id, .version = edit.version, .after = shown ? edit.body : ""};
    if (held != nullptr) change.before = KEELSON_TRY(holdings_.body(id));
    if (replaced) changes.push_back({id, edit.version - 1, std::exchange(change.before, {}), {}});
    changes.push_back(std::move(change));
  }
  std::ranges::sort(changes, {}, &Change::version);
  return changes;
}

Result<> Transaction::commit(Durability durability) {
  const std::vector<Change> changes = KEELSON_TRY(visible_changes());
  StandingRecord record{holdings_.node_, holdings_.index_.size(), standing_};
  std::vector<StoreWrite> writes;
  for (auto& [id, edit] : edits_) {
    if (holdings_.entry(id) != nullptr) --record.objects;
    StoreWrite& write = writes.emplace_back(StoreWrite{.key = object_key(id)});
    if (!edit.entry) continue;
    ++record.objects;
    write.value = object_record(*edit.entry, std::exchange(edit.body, {}));
  }
  writes.push_back({standing_key, record.text()});
  KEELSON_TRY(holdings_.store_.commit(writes, durability));

  holdings_.standing_ = standing_;
  for (auto& [id, edit] : edits_) holdings_.set(id, std::move(edit.entry));
  edits_.clear();
  for (const Change& change : changes) holdings_.observer_->changed(change);
  return {};
}

}  // namespace keelson::edge::agent
