#pragma once

// What should exist for a Website. These functions do no I/O, so they are easy to test.

#include <website_api.h>

#include <keelson/api/apps/v1_builders.h>
#include <keelson/core/names.h>

namespace website {

using namespace keelson;
using namespace keelson::apps::v1;
using namespace keelson::core::v1;
using v1::Website;

// A Website's name may be too long for a Service or a label, or start with a digit.
inline std::string child_name(const Website& site) {
  return dns_label("site-" + std::string(site.name()));
}

inline DeploymentBuilder deployment_for(const Website& site) {
  const std::string name = child_name(site);
  auto server = ContainerBuilder().name("server").image(site.spec().image());
  for (const auto [key, value] : site.spec().env()) {
    server.add_env(EnvVarBuilder().name(key).value(value));
  }
  const auto pod = PodTemplateSpecBuilder()
                       .metadata(meta::v1::ObjectMetaBuilder().labels({{"website", name}}))
                       .spec(PodSpecBuilder().containers({server}));
  const auto spec =
      DeploymentSpecBuilder()
          .replicas(site.spec().replicas().value_or(1))
          .selector(meta::v1::LabelSelectorBuilder().match_labels({{"website", name}}))
          .template_(pod);
  return DeploymentBuilder(name).controlled_by(site).spec(spec);
}

inline ServiceBuilder service_for(const Website& site) {
  const std::string name = child_name(site);
  return ServiceBuilder(name).controlled_by(site).spec(
      ServiceSpecBuilder().selector({{"website", name}}).add_ports(ServicePortBuilder().port(80)));
}

inline std::string listing_name(const Website& site) {
  return dns_subdomain("site." + std::string(site.ns()) + "." + std::string(site.name()));
}

// The site's entry in a directory of all sites, which is in the operator's own namespace.
inline ConfigMapBuilder listing_for(const Website& site) {
  const std::string url = "http://" + child_name(site) + "." + std::string(site.ns()) + ".svc";
  return ConfigMapBuilder(listing_name(site))
      .label("website-listing", "true")
      .data({{"namespace", site.ns()}, {"name", site.name()}, {"url", url}});
}

struct Health {
  bool ready = false;
  std::string reason;
  std::string message;
  int ready_replicas = 0;
};

inline Health health_of(const Deployment& deployment) {
  const DeploymentStatus status = deployment.status();
  const int wanted = deployment.spec().replicas().value_or(1);
  const bool done = status.observed_generation() == deployment.metadata().generation() &&
                    status.replicas() == wanted && status.updated_replicas() == wanted &&
                    status.ready_replicas() == wanted;
  return {done, done ? "Serving" : "RollingOut",
          done ? "Every replica is ready" : "Waiting for pods", status.ready_replicas()};
}

inline v1::WebsiteBuilder status_for(const Website& site, const Health& health, Time now) {
  const std::string_view ready = health.ready ? "True" : "False";
  Time since = now;
  for (const auto old : site.status().conditions()) {
    if (old.type() == "Ready" && old.status() == ready) {
      since = old.last_transition_time().value_or(now);
    }
  }
  const auto condition = v1::WebsiteStatusConditionsBuilder()
                             .type("Ready")
                             .status(ready)
                             .reason(health.reason)
                             .message(health.message)
                             .observed_generation(site.metadata().generation())
                             .last_transition_time(since);
  return v1::WebsiteBuilder(site.name())
      .uid(site.uid())
      .status(
          v1::WebsiteStatusBuilder().ready_replicas(health.ready_replicas).conditions({condition}));
}

}  // namespace website
