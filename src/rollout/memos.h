#pragma once

// In a large group, few shards change between two passes. What the last pass found out about the
// others is kept, and used again. Losing it only costs time.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shard_report.h"
#include "survey.h"

namespace keelson::rollout {

class Memos {
 public:
  /// Starts a pass. `grounds` is a digest of all that the shards have in common: if it differs from
  /// the last pass's, nothing is used again.
  void begin(const Spec& spec, std::uint64_t grounds, const Timers& timers);
  /// Makes the next pass look at everything.
  void forget() { grounds_.reset(); }

  /// A shard's objects, if `touches` and its set are as they were and no timer of it is due.
  /// Otherwise the caller reads them, after `touches`.
  std::optional<Holdings> recall(std::size_t index, std::uint64_t touches,
                                 const Shared<Document>& set);

  /// For `survey`.
  [[nodiscard]] std::vector<ShardMemo*> shards() const;
  [[nodiscard]] std::vector<ShardReport> reports(const Survey& survey, const Plan& plan);

  /// Ends a pass, and takes its findings back.
  void keep(std::vector<Holdings> holdings, Survey survey);

 private:
  struct Entry {
    ShardMemo memo;
    std::uint64_t touches = 0;
    std::optional<Holdings> holdings;
    std::optional<std::pair<ShardOutlook, ShardReport>> report;
  };

  std::map<std::string, Entry, std::less<>> entries_;  ///< By the shard's key.
  std::vector<Entry*> current_;                        ///< In the order of the spec.
  std::optional<std::uint64_t> grounds_;
  Lineage lineage_;  ///< That of the reports.
  Instant now_;
};

}  // namespace keelson::rollout
