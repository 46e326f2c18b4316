#pragma once

// A payload is what changes for a shard without making a new version of it: `customInfo` in either
// form, `preload`, `userDefVersion` and `healthCheckerConfig`. A pod on an earlier template keeps
// the payload that its template last had, so each is recorded in a ControllerRevision.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <keelson/core/json.h>

namespace keelson::rollout {

struct RevisionFacts;
struct ShardSpec;

/// Those fields of a plan, and of its gang parts, that are not empty. Null if all are.
Json payload_of(const Json& plan);
/// Of one part of a plan or a payload. A part without a checker of its own has the whole's.
Json payload_of_part(const Json& plan, std::string_view part);
/// Gives `plan` that payload in place of its own.
void put_payload(Json& plan, const Json& payload);

/// The `data` of a record of these shards, as the root's `generation` has them.
Result<Json> payload_record(std::int64_t generation, const std::vector<ShardSpec>& shards);

/// What a root's records say.
class PayloadBook {
 public:
  PayloadBook() = default;
  /// From all of the root's ControllerRevisions.
  explicit PayloadBook(std::vector<const RevisionFacts*> revisions);

  /// The last payload of a shard on that template. Null if it had none.
  [[nodiscard]] const Json& find(std::string_view shard, std::string_view template_id) const;
  [[nodiscard]] bool empty() const { return payloads_.empty(); }
  /// Whether the shards of that generation need no further record.
  [[nodiscard]] bool covers(std::int64_t generation, const std::vector<ShardSpec>& shards) const;
  /// The UIDs of records that have the last word on no template that is still on record.
  [[nodiscard]] const std::set<std::string>& spent() const { return spent_; }

 private:
  std::map<std::pair<std::string, std::string>, Json> payloads_;
  std::set<std::string> spent_;
  std::int64_t generation_ = 0;
};

}  // namespace keelson::rollout
