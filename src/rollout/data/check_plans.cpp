#include "check_plans.h"

#include <algorithm>

namespace keelson::rollout {
namespace {

constexpr std::string_view cluster_name_label = "app.hippo.io/cluster-name";

}  // namespace

void CheckPlans::update(const Document& root, const Spec& spec,
                        const std::vector<Shared<RevisionFacts>>& revisions) {
  const std::string_view cluster = root.json["metadata"]["labels"][cluster_name_label].string_or();
  if (generation_ == root.generation && revisions_ == revisions && cluster_ == cluster) return;
  generation_ = root.generation;
  ns_ = root.key.ns;
  cluster_ = cluster;
  revisions_ = revisions;
  plans_.clear();

  std::vector<const RevisionFacts*> records;
  records.reserve(revisions.size());
  for (const auto& revision : revisions) records.push_back(revision.get());
  book_ = PayloadBook(std::move(records));
  recorded_ = book_.covers(generation_, spec.shards);
}

const Shared<CheckPlan>& CheckPlans::find(const ShardSpec& shard, std::string_view template_id,
                                          std::string_view part) {
  static const Shared<CheckPlan> none;
  if (book_.empty()) return none;
  const auto found = plans_.find(std::tuple(std::string_view(shard.key), template_id, part));
  if (found != plans_.end()) return found->second;

  Shared<CheckPlan>& plan = plans_[{shard.key, std::string(template_id), std::string(part)}];
  const Json own = plan_of(shard, template_id, part);
  if (own.is_null()) return plan;
  const Json newest = plan_of(shard, shard.pod_template.id, part);
  const std::string_view cluster = shard.set_metadata["labels"][cluster_name_label].string_or(
      own["template"]["metadata"]["labels"][cluster_name_label].string_or(cluster_));
  // It was validated before it was recorded.
  plan = CheckPlan::of(own, newest.is_null() ? own : newest,
                       {{ns_, shard.set_name}, std::string(cluster), std::string(template_id)})
             .value_or(nullptr);
  return plan;
}

// The signature and the payload come from records alone, so that they always belong together.
Json CheckPlans::plan_of(const ShardSpec& shard, std::string_view template_id,
                         std::string_view part) const {
  const auto record = std::ranges::find_if(revisions_, [&](const auto& revision) {
    return revision->pod_template && revision->pod_template->id == template_id;
  });
  const PodTemplate* pod =
      record == revisions_.end() ? nullptr : (*record)->pod_template->find_part(part);
  if (pod == nullptr) return {};

  Json plan = shard.set_spec.is_null() ? shard.fields : shard.set_spec;
  plan.erase("gangVersionPlan");
  plan["template"] = pod->written;
  plan["signature"] = pod->signature;
  const Json& payload = book_.find(shard.key, template_id);
  put_payload(plan, part.empty() ? payload : payload_of_part(payload, part));
  return plan;
}

}  // namespace keelson::rollout
