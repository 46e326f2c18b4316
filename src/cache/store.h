#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <keelson/cache/informer.h>

#include "change_queue.h"
#include "label_codec.h"
#include "packed.h"

namespace keelson::detail {

/// Packed objects by key, with their labels, indexes and projections. Thread-safe.
class Store {
 public:
  using IndexFunction = std::function<std::vector<std::string>(const Object&)>;
  using Value = ErasedProjection::Value;
  using ProjectFunction = std::function<Value(const Object&)>;

  // `version`, unless empty, becomes resource_version() in the same step as the change.

  /// Does nothing if that version of the object is there already.
  void put(const Object& object, std::string_view version = {});
  void remove(const Object& object, std::string_view version = {});
  void advance(std::string_view version);

  /// end_list() deletes all in `ns` (empty: any) that hasn't been put since that `list` began.
  [[nodiscard]] std::uint64_t begin_list();
  void end_list(std::uint64_t list, const std::string& ns, std::string_view version);

  Index add_index(IndexFunction function);
  std::size_t add_projection(ProjectFunction function);
  /// Pushes each change for as long as the queue exists and, with `replay`, all that is there.
  void add_queue(const std::shared_ptr<ChangeQueue>& queue, bool replay);
  /// Pushes all that is there, as changed to what it already is.
  void resync(ChangeQueue& queue);

  [[nodiscard]] Packed get(const Key& key) const;
  [[nodiscard]] std::vector<Packed> find(const Query& query) const;
  [[nodiscard]] std::vector<Key> keys(const Query& query) const;
  [[nodiscard]] Value get_projected(std::size_t slot, const Key& key) const;
  [[nodiscard]] std::vector<Value> find_projected(std::size_t slot, const Query& query) const;
  [[nodiscard]] std::string resource_version() const;
  [[nodiscard]] std::size_t size() const;
  /// Fills in what concerns the objects.
  [[nodiscard]] CacheStats stats() const;

 private:
  struct Record;
  using Entry = std::pair<const Key, Record>;
  struct ByKey {
    bool operator()(const Entry* a, const Entry* b) const;
  };
  using IndexKey = std::pair<std::size_t, std::string>;  // Which index, and a value of it.
  using Buckets = std::map<IndexKey, std::set<const Entry*, ByKey>>;
  using LabelSets = std::unordered_map<std::string, std::size_t>;  // With the number of users.

  struct Record {
    Packed packed;
    LabelSets::value_type* labels = nullptr;
    std::uint64_t list = 0;                // The latest list to begin before it was put.
    std::vector<Buckets::iterator> filed;  // In order.
    std::vector<Value> projected;          // By slot.
  };
  using Records = std::map<Key, Record>;

  void collect_index_keys(std::size_t slot, const Object& object, std::vector<IndexKey>& out) const;
  [[nodiscard]] Value project(std::size_t slot, const Object& object) const;
  void erase(Records::iterator at, Packed gone, std::string_view version);

  // These need both locks.
  void file(Entry& entry, std::vector<IndexKey> keys);
  void unfile(Entry& entry);
  void set_labels(Record& record, std::string_view labels);
  void drop_labels(Record& record);
  void announce(const Key& key, const Change& change, std::string_view version);

  // This needs `mutex_`.
  template <class Visit>
  void visit(const Query& query, const Visit& each) const;

  // A writer holds `write_mutex_` throughout, and `mutex_` only to publish. So readers never wait
  // for packing or for a user's function, and a writer can read without `mutex_`.
  std::mutex write_mutex_;
  Packer packer_;
  std::vector<IndexFunction> indexes_;
  std::vector<ProjectFunction> projections_;
  std::vector<std::weak_ptr<ChangeQueue>> queues_;
  std::uint64_t list_ = 0;

  mutable std::mutex mutex_;
  Records records_;
  Buckets buckets_;
  LabelCodec label_codec_;
  LabelSets label_sets_;
  std::string version_;
};

}  // namespace keelson::detail
