// Runs a Deployment and a Service for each Website, lists it in a directory, and reports its
// health.

#include <iostream>

#include <keelson/api/applied.h>
#include <keelson/client/finalizers.h>
#include <keelson/runtime/manager.h>
#include <keelson/runtime/owners.h>

#include "wanted.h"

namespace website {

constexpr auto operator_name = "website-operator";
constexpr auto finalizer = "example.keelson.dev/listing";

class Operator {
 public:
  explicit Operator(Manager& manager) : manager_(manager) {
    const auto site_of = [](const ConfigMap& listing) {
      return std::vector<Key>{{std::string(listing.data().get("namespace").value_or("")),
                               std::string(listing.data().get("name").value_or(""))}};
    };
    manager.controller("website")
        .reconciles(sites_)
        .owns(deployments_)
        .owns(services_)
        .watches(listings_, site_of)
        .workers(4)
        .run([this](const Key& key) { return reconcile(key); });
  }

 private:
  Result<Next> reconcile(const Key& key) {
    Website site = sites_.get(key);
    if (!site) return Next::done();
    if (is_deleting(site)) return retire(site);
    site = KEELSON_TRY(add_finalizer(client_, site, finalizer));

    const Result<Health> health = publish(site);
    KEELSON_TRY(report(site, health ? *health : Health{false, "Failed", health.error().message}));
    if (!health) return fail(health.error());
    return Next::done();
  }

  Result<Health> publish(const Website& site) {
    const Key child{std::string(site.ns()), child_name(site)};
    const Deployment deployment = deployments_.get(child);
    const Service service = services_.get(child);
    if ((deployment && !is_controlled_by(deployment, site)) ||
        (service && !is_controlled_by(service, site))) {
      return fail(Code::conflict, "a Deployment or Service " + child.name + " is someone else's");
    }
    const Deployment applied = KEELSON_TRY(ensure(child.ns, deployment, deployment_for(site)));
    KEELSON_TRY(ensure(child.ns, service, service_for(site)));
    KEELSON_TRY(ensure(home_, listings_.get({home_, listing_name(site)}), listing_for(site)));
    return health_of(applied);
  }

  // Applies `wanted`, unless the cache shows that it has been.
  template <class T>
  Result<T> ensure(const std::string& ns, const T& live, const Json& wanted) {
    if (is_applied(live, wanted, operator_name)) return live;
    return client_.api<T>(ns).apply(wanted, {.force = true});
  }

  Result<> report(const Website& site, const Health& health) {
    const auto status = status_for(site, health, manager_.clock().wall());
    if (is_applied(site, status, operator_name, "status")) return {};
    KEELSON_TRY(client_.api<Website>(site.key().ns).apply_status(status, {.force = true}));
    if (health.ready) events_.normal(site, health.reason, health.message);
    if (health.reason == "Failed") events_.warning(site, health.reason, health.message);
    return {};
  }

  // Kubernetes deletes what the site owns. Nothing can be owned across namespaces, though.
  Result<Next> retire(const Website& site) {
    if (!has_finalizer(site, finalizer)) return Next::done();
    const Result<> removed = client_.api<ConfigMap>(home_).remove(listing_name(site));
    if (!removed && !failed_with(removed, Code::not_found)) return fail(removed.error());
    KEELSON_TRY(remove_finalizer(client_, site, finalizer));
    return Next::done();
  }

  Manager& manager_;
  Client client_ = manager_.client().with_field_manager(operator_name);
  std::string home_ = client_.config().ns;
  EventRecorder& events_ = manager_.events(operator_name);
  Cache<Website>& sites_ = manager_.cache<Website>();
  Cache<Deployment>& deployments_ = manager_.cache<Deployment>();
  Cache<Service>& services_ = manager_.cache<Service>();
  Cache<ConfigMap>& listings_ =
      manager_.cache<ConfigMap>({.ns = home_, .label_selector = "website-listing"});
};

}  // namespace website

// The argument, such as `:8080`, says where to serve probes and metrics.
int main(int argc, char** argv) {
  const auto client = keelson::Client::from_environment();
  if (!client) {
    std::cerr << "website-operator: " << client.error().text() << '\n';
    return 1;
  }
  keelson::Manager manager(*client, {.leader_election = {{.lease = {.name = "website-operator"}}},
                                     .address = argc > 1 ? argv[1] : ""});
  website::Operator websites(manager);
  return manager.run_until_signal();
}
