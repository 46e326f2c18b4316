#include "store.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_set>

#include "user_code.h"

namespace keelson::detail {

bool Store::ByKey::operator()(const Entry* a, const Entry* b) const { return a->first < b->first; }

void Store::put(const Object& object, std::string_view version) {
  const std::lock_guard writing(write_mutex_);
  Key key = object.key();
  // A list comes in order, so most of its objects go at the end.
  const bool last = records_.empty() || records_.rbegin()->first < key;
  auto at = last ? records_.end() : records_.lower_bound(key);
  const bool known = at != records_.end() && at->first == key;

  Change change;
  if (known) {
    at->second.list = list_;
    change.before = at->second.packed;
    if (change.before->same_version(object)) return advance(version);
    if (!change.before->same_uid(object)) change.gone = change.before;
  }
  change.after = packer_.pack(object, change.before.get());
  std::vector<IndexKey> index_keys;
  for (std::size_t slot = 0; slot < indexes_.size(); ++slot) {
    collect_index_keys(slot, object, index_keys);
  }
  std::vector<Value> projected(projections_.size());
  for (std::size_t slot = 0; slot < projected.size(); ++slot) {
    projected[slot] = project(slot, object);
  }

  const std::lock_guard lock(mutex_);
  if (!known) at = records_.emplace_hint(at, std::move(key), Record{.list = list_});
  Record& record = at->second;
  record.packed = change.after;
  record.projected.swap(projected);  // The old values are destroyed after the lock is released.
  set_labels(record, label_codec_.encode(object));
  const auto key_of = [](Buckets::iterator bucket) -> const IndexKey& { return bucket->first; };
  if (!std::ranges::equal(record.filed, index_keys, {}, key_of)) {
    unfile(*at);
    file(*at, std::move(index_keys));
  }
  announce(at->first, change, version);
}

void Store::remove(const Object& object, std::string_view version) {
  const std::lock_guard writing(write_mutex_);
  const auto at = records_.find(object.key());
  if (at == records_.end()) return advance(version);
  const Packed& known = at->second.packed;
  const bool wanted = !queues_.empty() && known->same_uid(object);
  erase(at, wanted ? packer_.pack(object, known.get()) : known, version);
}

void Store::advance(std::string_view version) {
  if (version.empty()) return;
  const std::lock_guard lock(mutex_);
  version_ = version;
}

std::uint64_t Store::begin_list() {
  const std::lock_guard writing(write_mutex_);
  return ++list_;
}

void Store::end_list(std::uint64_t list, const std::string& ns, std::string_view version) {
  const std::lock_guard writing(write_mutex_);
  for (auto next = records_.lower_bound({ns, {}}); next != records_.end();) {
    const auto at = next++;
    if (!ns.empty() && at->first.ns != ns) break;
    if (at->second.list < list) erase(at, at->second.packed, {});
  }
  const std::lock_guard lock(mutex_);
  version_ = version;
}

void Store::erase(Records::iterator at, Packed gone, std::string_view version) {
  Records::node_type node;  // Destroyed after the lock is released.
  const std::lock_guard lock(mutex_);
  unfile(*at);
  drop_labels(at->second);
  node = records_.extract(at);
  announce(node.key(), {.before = node.mapped().packed, .gone = std::move(gone)}, version);
}

void Store::announce(const Key& key, const Change& change, std::string_view version) {
  if (!version.empty()) version_ = version;
  std::erase_if(queues_, [](const auto& queue) { return queue.expired(); });
  for (const auto& weak : queues_) {
    if (const auto queue = weak.lock()) queue->push(key, change);
  }
}

void Store::collect_index_keys(std::size_t slot, const Object& object,
                               std::vector<IndexKey>& out) const {
  std::vector<std::string> values;
  run_user_code("a cache's index function threw", object, [&] { values = indexes_[slot](object); });
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  for (std::string& value : values) out.emplace_back(slot, std::move(value));
}

Store::Value Store::project(std::size_t slot, const Object& object) const {
  Value value;
  run_user_code("a cache's projection threw", object, [&] { value = projections_[slot](object); });
  return value;
}

void Store::file(Entry& entry, std::vector<IndexKey> keys) {
  for (IndexKey& key : keys) {
    const auto bucket = buckets_.try_emplace(std::move(key)).first;
    bucket->second.insert(&entry);
    entry.second.filed.push_back(bucket);
  }
}

void Store::unfile(Entry& entry) {
  for (const Buckets::iterator bucket : entry.second.filed) {
    bucket->second.erase(&entry);
    if (bucket->second.empty()) buckets_.erase(bucket);
  }
  entry.second.filed.clear();
}

void Store::set_labels(Record& record, std::string_view labels) {
  if (record.labels != nullptr && record.labels->first == labels) return;
  drop_labels(record);
  record.labels = &*label_sets_.try_emplace(std::string(labels), 0).first;
  ++record.labels->second;
}

void Store::drop_labels(Record& record) {
  LabelSets::value_type* labels = std::exchange(record.labels, nullptr);
  if (labels == nullptr || --labels->second > 0) return;
  label_sets_.erase(label_sets_.find(labels->first));
}

Index Store::add_index(IndexFunction function) {
  const std::lock_guard writing(write_mutex_);
  const std::size_t slot = indexes_.size();
  indexes_.push_back(std::move(function));
  for (Entry& entry : records_) {
    std::vector<IndexKey> keys;
    collect_index_keys(slot, unpack(entry.second.packed), keys);
    const std::lock_guard lock(mutex_);
    file(entry, std::move(keys));
  }
  return {this, slot};
}

std::size_t Store::add_projection(ProjectFunction function) {
  const std::lock_guard writing(write_mutex_);
  const std::size_t slot = projections_.size();
  projections_.push_back(std::move(function));
  for (auto& [key, record] : records_) {
    Value value = project(slot, unpack(record.packed));
    const std::lock_guard lock(mutex_);
    record.projected.push_back(std::move(value));
  }
  return slot;
}

void Store::add_queue(const std::shared_ptr<ChangeQueue>& queue, bool replay) {
  const std::lock_guard writing(write_mutex_);
  queues_.push_back(queue);
  if (!replay) return;
  for (const auto& [key, record] : records_) queue->push(key, {.after = record.packed});
}

void Store::resync(ChangeQueue& queue) {
  const std::lock_guard writing(write_mutex_);
  for (const auto& [key, record] : records_) {
    queue.push(key, {.before = record.packed, .after = record.packed});
  }
}

template <class Visit>
void Store::visit(const Query& query, const Visit& each) const {
  if (query.index_) {
    if (query.index_->store_ != this) {
      throw std::invalid_argument("that Index wasn't made by this cache's add_index");
    }
    const auto bucket = buckets_.find({query.index_->slot_, query.value_});
    if (bucket == buckets_.end()) return;
    for (const Entry* entry : bucket->second) each(*entry);
    return;
  }
  // Neighbours tend to be replicas, with one set of labels.
  const LabelSets::value_type* judged = nullptr;
  bool matches = false;
  for (auto at = records_.lower_bound({query.ns_, {}}); at != records_.end(); ++at) {
    if (!query.ns_.empty() && at->first.ns != query.ns_) break;
    if (at->second.labels != judged) {
      judged = at->second.labels;
      matches = query.selector_.matches(
          [&](std::string_view key) { return label_codec_.find(judged->first, key); });
    }
    if (matches) each(*at);
  }
}

Packed Store::get(const Key& key) const {
  const std::lock_guard lock(mutex_);
  const auto at = records_.find(key);
  return at != records_.end() ? at->second.packed : nullptr;
}

std::vector<Packed> Store::find(const Query& query) const {
  std::vector<Packed> found;
  const std::lock_guard lock(mutex_);
  visit(query, [&](const Entry& entry) { found.push_back(entry.second.packed); });
  return found;
}

std::vector<Key> Store::keys(const Query& query) const {
  std::vector<Key> found;
  const std::lock_guard lock(mutex_);
  visit(query, [&](const Entry& entry) { found.push_back(entry.first); });
  return found;
}

Store::Value Store::get_projected(std::size_t slot, const Key& key) const {
  const std::lock_guard lock(mutex_);
  const auto at = records_.find(key);
  return at != records_.end() ? at->second.projected[slot] : nullptr;
}

std::vector<Store::Value> Store::find_projected(std::size_t slot, const Query& query) const {
  std::vector<Value> found;
  const std::lock_guard lock(mutex_);
  visit(query, [&](const Entry& entry) {
    if (const Value& value = entry.second.projected[slot]) found.push_back(value);
  });
  return found;
}

std::string Store::resource_version() const {
  const std::lock_guard lock(mutex_);
  return version_;
}

std::size_t Store::size() const {
  const std::lock_guard lock(mutex_);
  return records_.size();
}

CacheStats Store::stats() const {
  const std::lock_guard lock(mutex_);
  CacheStats stats{.objects = records_.size()};
  std::unordered_set<const std::string*> bases;
  for (const auto& [key, record] : records_) {
    const PackedObject& packed = *record.packed;
    stats.object_bytes += packed.unpacked_size();
    stats.stored_bytes += packed.body_delta().size() + packed.managed_delta().size();
    for (const std::string* base : {packed.body_base().get(), packed.managed_base().get()}) {
      if (base != nullptr && bases.insert(base).second) stats.stored_bytes += base->size();
    }
  }
  for (const auto& [labels, users] : label_sets_) stats.stored_bytes += labels.size();
  stats.bases = bases.size();
  return stats;
}

}  // namespace keelson::detail
