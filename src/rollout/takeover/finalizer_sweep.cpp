#include <keelson/client/finalizers.h>

#include "inheritance.h"
#include "takeover.h"

namespace keelson::rollout {
namespace takeover {
namespace {

// The set of a shard that has left the spec is never taken over, so its pods are freed here.
Result<> free_pods_of(const Client& client, const Feeds& feeds, const Key& set,
                      const std::stop_token& stop) {
  for (const Shared<PodFacts>& facts : feeds.pods.family(family_of(set.ns, set.name))) {
    const core::v1::Pod pod = feeds.pods.cache().get(facts->key);
    if (pod) KEELSON_TRY(remove_finalizer(client, pod, std::string(their_pod_finalizer), stop));
  }
  return {};
}

void add_sweep(Manager& manager, const std::shared_ptr<const Feeds>& feeds,
               const Resource& resource, std::string_view finalizer) {
  Cache<Object>& cache = manager.cache(resource);
  manager.controller("takeover-" + resource.plural)
      .reconciles(cache,
                  [finalizer](const Object& /*before*/, const Object& after) {
                    return after && has_finalizer(after, finalizer);
                  })
      .run([&manager, &cache, &resource, feeds, finalizer](const Key& key,
                                                           std::stop_token stop) -> Result<Next> {
        const Object object = cache.get(key);
        if (!object || !has_finalizer(object, finalizer)) return Next::done();
        // There it may be all that holds the object while its pods drain, and the teardown takes
        // it.
        const bool drains = &resource == &rolling_sets() || &resource == &shard_groups();
        if (drains && is_deleting(object)) return Next::done();
        if (&resource == &rolling_sets()) {
          KEELSON_TRY(free_pods_of(manager.client(), *feeds, key, stop));
        }
        KEELSON_TRY(
            remove_finalizer(manager.client(), resource, object, std::string(finalizer), stop));
        return Next::done();
      });
}

}  // namespace
}  // namespace takeover

void add_finalizer_sweep(Manager& manager, const std::shared_ptr<const Feeds>& feeds) {
  for (const Resource* resource : {&shard_groups(), &rolling_sets(), &carbon_jobs()}) {
    takeover::add_sweep(manager, feeds, *resource, takeover::their_finalizer);
  }
  takeover::add_sweep(manager, feeds, service_publishers(), takeover::their_publisher_finalizer);
}

}  // namespace keelson::rollout
