#pragma once

// Every write that the controllers make. One that changes an object is conditional on the
// state of it that the decision was made from.

#include <string>

#include <keelson/client/write.h>

#include "facts.h"
#include "spec.h"

namespace keelson::rollout::writes {

Write create_set(const Document& group, const ShardSpec& shard);
/// Also adopts it.
Write update_set(const Document& group, const ShardSpec& shard, const Document& set);
Write replace_status(const Resource& resource, const Stamp& object, Json status);

/// A dry run, which shows what the server thinks of the template.
Write try_pod(const Document& root, const ShardSpec& shard);
Write store_template(const Document& root, const PodTemplate& pod_template);
Write store_history(const Document& root, std::int64_t number, const Version& version);

Write create_worker(const Document& set, const std::string& name, const PodTemplate& pod_template);
Write update_worker(const WorkerFacts& worker, const PodTemplate& pod_template);
Write adopt_worker(const Document& set, const WorkerFacts& worker);

Write create_pod(const Document& set, const WorkerFacts& worker, const PodTemplate& pod_template);
Write set_gate(const PodFacts& pod, bool open, Time now);
Write update_pod(const PodFacts& pod, const PodTemplate& from, const PodTemplate& to, Time now);
Write fence_pod(const PodFacts& pod);
/// A pod gets its own grace period.
Write delete_unchanged(const Resource& resource, const Stamp& object);

/// For what no later state of it would save.
Write delete_by_uid(const Resource& resource, const Stamp& object,
                    Propagation propagation = Propagation::background);

}  // namespace keelson::rollout::writes
