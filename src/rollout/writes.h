#pragma once

// Every write that the controllers make. One that changes an object is conditional on the
// state of it that the decision was made from.

#include <string>

#include <keelson/client/write.h>

#include "facts.h"
#include "new_pod.h"
#include "spec.h"

namespace keelson::rollout::writes {

/// The `ownerReferences` of what `owner` controls.
Json owned_by(const Resource& resource, const Stamp& owner);
/// The start of a patch that applies only to this state of the object.
Json if_unchanged(const Stamp& object);
/// An operation of a JSON patch, which adds or replaces.
Json put(std::string_view path, Json value);

Write create_set(const Document& group, const ShardSpec& shard);
/// Also adopts it.
Write update_set(const Document& group, const ShardSpec& shard, const Document& set);
Write replace_status(const Resource& resource, const Stamp& object, Json status);

/// A dry run, which shows what the server thinks of the template, or of one part of a gang.
Write try_pod(const Document& root, const ShardSpec& shard, const PodTemplate* part = nullptr);
/// The name follows from `identity` and from the root's UID, so that a second attempt makes no
/// second copy, and a new root of the same name doesn't wait for the old one's to be collected.
Write store_record(const Document& root, std::string_view kind, std::string_view identity,
                   std::int64_t number, Json data);
Write store_template(const Document& root, const PodTemplate& pod_template);
Write store_history(const Document& root, std::int64_t number, const Version& version);

// In what follows, a template is that of one pod: for a gang, one of its parts.

Write create_worker(const Document& set, const Identity& identity, const PodTemplate& pod_template,
                    std::string_view backed_up_uid = {});
Write update_worker(const WorkerFacts& worker, const PodTemplate& pod_template);
Write adopt_worker(const Document& set, const WorkerFacts& worker);
/// A backup has become the current worker. For the worker and for its pod.
Write promote(const Resource& resource, const Stamp& object);

/// `manifest` comes from `new_pod`.
Write create_pod(const WorkerFacts& worker, Json manifest);
Write set_gate(const PodFacts& pod, Gate gate, Time now);
/// All of the change but CPU and memory, which it notes for `resize_pod`. The gate is closed.
Write update_pod(const PodFacts& pod, const PodTemplate& from, const PodTemplate& to, Time now);
/// For a pod whose `Restart::resize` is unsent.
Write resize_pod(const PodFacts& pod);
/// `details` has `labels` and `annotations`. Those that we wrote before, and it lacks, go.
Write set_details(const PodFacts& pod, const Json& details);
Write fence_pod(const PodFacts& pod);

Write create_claim(const Document& set, const std::string& name, const Json& claim_template,
                   int ordinal, bool owned);
/// Makes the set one of its owners, or no longer.
Write own_claim(const Document& set, const ClaimFacts& claim, bool owned);

/// A pod gets its own grace period.
Write delete_unchanged(const Resource& resource, const Stamp& object);

/// For what no later state of it would save.
Write delete_by_uid(const Resource& resource, const Stamp& object,
                    Propagation propagation = Propagation::background);

}  // namespace keelson::rollout::writes
