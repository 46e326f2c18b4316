#include "snapshots.h"

namespace keelson::scheduler {

void Snapshots::keep(const Query& query, std::shared_ptr<const Snapshot> snapshot) {
  std::size_t bytes = 0;
  for (const auto& entry : snapshot->manifests) bytes += entry.second.size();
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const Entry& entry) {
    return entry.kind == query.kind && entry.ns == query.ns &&
           entry.snapshot->version == snapshot->version;
  });
  std::size_t total = bytes;
  for (const Entry& entry : entries_) total += entry.bytes;
  while (!entries_.empty() && (entries_.size() >= max_count || total > max_bytes)) {
    total -= entries_.front().bytes;
    entries_.pop_front();
  }
  entries_.push_back({query.kind, query.ns, std::move(snapshot), bytes});
}

std::shared_ptr<const Snapshot> Snapshots::find(const Query& query,
                                                std::string_view version) const {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.kind == query.kind && entry.ns == query.ns && entry.snapshot->version == version) {
      return entry.snapshot;
    }
  }
  return nullptr;
}

}  // namespace keelson::scheduler
