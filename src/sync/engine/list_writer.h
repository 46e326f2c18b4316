#pragma once

#include <optional>
#include <stop_token>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/pipeline.h"

namespace keelson::sync::engine {

/// Gathers what a list finds into full batches.
class ListWriter {
 public:
  /// `opening` goes first, but only once there is something to write.
  ListWriter(Lane& lane, std::stop_token stop, std::optional<Batch> opening = {})
      : lane_(lane), stop_(std::move(stop)), opening_(std::move(opening)) {}

  Result<> add(Change change) {
    bytes_ += weight_of(change);
    changes_.push_back(std::move(change));
    if (bytes_ < most_bytes_in_batch && changes_.size() < most_changes_in_batch) return {};
    return flush({});
  }

  Result<> remove(const std::unordered_map<Key, Stamp>& stamps) {
    for (const auto& [key, stamp] : stamps) {
      KEELSON_TRY(add({.key = key, .uid = stamp.uid, .removed = true}));
    }
    return {};
  }

  /// Drops the opening if nothing has been found to write, and tells whether that is so.
  bool cancel_opening() {
    if (!opening_ || !changes_.empty()) return false;
    opening_.reset();
    return true;
  }

  Result<> flush(Batch batch) {
    if (opening_) KEELSON_TRY(lane_.push(*std::exchange(opening_, std::nullopt), stop_));
    batch.changes = std::exchange(changes_, {});
    batch.listed = true;
    bytes_ = 0;
    return lane_.push(std::move(batch), stop_);
  }

 private:
  Lane& lane_;
  std::stop_token stop_;
  std::optional<Batch> opening_;
  std::vector<Change> changes_;
  std::size_t bytes_ = 0;
};

}  // namespace keelson::sync::engine
