#include "routed_fixture.h"

#include <keelson/client/finalizers.h>

namespace keelson::rollout {
namespace {

using core::v1::Pod;
using discovery::v1::EndpointSlice;
using test::must;

Names names_in(const EndpointSlice& slice, bool ready) {
  Names names;
  for (const auto endpoint : slice.endpoints()) {
    if (endpoint.conditions().ready() == ready) names.emplace(endpoint.target_ref().name());
  }
  return names;
}

}  // namespace

RoutingWitness::RoutingWitness(const Client& client, const std::string& ns)
    : pods_(client, CacheOptions{.ns = ns}), slices_(client, CacheOptions{.ns = ns}) {
  must(pods_.wait_synced());
  must(slices_.wait_synced());
  to_pods_ = pods_.subscribe({.updated = [this](const Pod& before, const Pod& after) {
    if (is_deleting(before) != is_deleting(after) ||
        before.spec().containers()[0].image() != after.spec().containers()[0].image()) {
      note(after, {"", {std::string(after.name())}});
    }
  }});
  const auto written = [this](const EndpointSlice& slice) {
    note(slice, {std::string(slice.name()), names_in(slice, true)});
  };
  to_slices_ = slices_.subscribe(
      {.added = written,
       .updated = [written](const EndpointSlice&, const EndpointSlice& after) { written(after); },
       .deleted = [this](const EndpointSlice& gone) { note(gone, {std::string(gone.name())}); }});
}

void RoutingWitness::note(const Object& object, Change change) {
  const std::scoped_lock lock(mutex_);
  changes_[std::stoll(std::string(object.resource_version()))] = std::move(change);
}

RoutingWitness::Verdict RoutingWitness::verdict() const {
  const std::scoped_lock lock(mutex_);
  Verdict verdict;
  std::map<std::string, Names> routed;
  Names ever_routed;
  for (const auto& [version, change] : changes_) {
    if (!change.slice.empty()) {
      routed[change.slice] = change.pods;
      ever_routed.insert(change.pods.begin(), change.pods.end());
      continue;
    }
    const std::string& pod = *change.pods.begin();
    verdict.stops += ever_routed.contains(pod) ? 1 : 0;
    for (const auto& [slice, pods] : routed) {
      if (pods.contains(pod)) verdict.still_routed.insert(pod);
    }
  }
  return verdict;
}

testing::AssertionResult RoutingWitness::sees_clean_stops(int stops) const {
  Verdict last;
  const bool clean = test::eventually([&] {
    last = verdict();
    return last.stops == stops && last.still_routed.empty();
  });
  if (clean) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << last.stops
         << " stops, and still routed to: " << testing::PrintToString(last.still_routed);
}

Lagging::Lagging(const std::string& ns, const std::function<Informer&(Manager&)>& cache)
    : manager_(test::client(sandbox::users::keelson).with_own_hooks(), {.ns = ns}) {
  add_controllers(manager_);
  // An index function holds up the watch.
  Informer& informer = cache(manager_);
  std::ignore = informer.index_objects([this](const Object& /*object*/) {
    frozen.wait(true);
    return std::vector<std::string>();
  });
  thread_ = std::jthread([this](std::stop_token stop) { std::ignore = manager_.run(stop); });
  // If it froze before its first list, the controllers would never start.
  must(informer.wait_synced());
}

Lagging::~Lagging() {
  frozen = false;
  frozen.notify_all();
}

void RoutedTest::create_service(const std::string& name, const Json& selector) const {
  Json service;
  service["metadata"]["name"] = name;
  service["spec"]["ports"].push_back(Json::object({{"port", 80}, {"targetPort", 8080}}));
  if (!selector.is_null()) service["spec"]["selector"] = selector;
  must(test::client().send(Write::create(core::v1::Service::resource(), ns(), service)));
}

void RoutedTest::publish(const Json& overrides) const {
  Json publisher;
  publisher["metadata"]["name"] = "p";
  publisher["spec"] =
      Json::object({{"serviceName", "web"}, {"selector", Json::object({{"shardgroup", "g"}})}});
  for (const auto& [field, value] : overrides.members()) publisher["spec"][field] = value;
  must(test::client().api(service_publishers(), ns()).apply(publisher, {.force = true}));
}

void RoutedTest::jam_slices(bool jammed) const {
  if (!jammed) {
    kubectl({"label", "namespace", ns(), "jammed-"});
    return;
  }
  kubectl({"apply", "-f", "-"}, R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: jam}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {jammed: "true"}}
    resourceRules:
    - apiGroups: [discovery.k8s.io]
      apiVersions: [v1]
      operations: [UPDATE, DELETE]
      resources: [endpointslices]
  validations: [{expression: "false", message: jammed}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: jam}
spec: {policyName: jam, validationActions: [Deny]}
)");
  kubectl({"label", "namespace", ns(), "jammed=true"});
  const Write probe = Write::patch(EndpointSlice::resource(), slices("web").at(0).key(),
                                   Patch::merge(Json::object()), {.dry_run = true});
  ASSERT_TRUE(test::eventually([&] { return !test::client().send(probe); }));
}

Json RoutedTest::fetch(const Resource& resource, const std::string& name) const {
  const auto object = test::client().get(resource, {ns(), name});
  return failed_with(object, Code::not_found) ? Json() : must(object.value().json());
}

std::vector<Object> RoutedTest::all(const Resource& resource) const {
  return must(test::client().list(resource, ns())).items;
}

std::vector<EndpointSlice> RoutedTest::slices(const std::string& service) const {
  const ListOptions options{.label_selector = "kubernetes.io/service-name=" + service};
  return must(test::client().api<EndpointSlice>(ns()).list(options)).items;
}

Names RoutedTest::listed(const std::string& service, bool ready) const {
  Names names;
  for (const EndpointSlice& slice : slices(service)) names.merge(names_in(slice, ready));
  return names;
}

Names RoutedTest::pod_names(const std::string& selector) const {
  Names names;
  for (const Pod& pod : pods(selector)) names.emplace(pod.name());
  return names;
}

Names RoutedTest::closed() const {
  Names names;
  for (const Pod& pod : pods()) {
    for (const auto each : pod.status().conditions()) {
      if (each.type() == serving_gate && each.status() == "False") names.emplace(pod.name());
    }
  }
  return names;
}

testing::AssertionResult RoutedTest::has_event(const std::string& reason) const {
  const auto events = test::client().api<core::v1::Event>(ns());
  return test::eventually(
      [&] { return !must(events.list({.field_selector = "reason=" + reason})).items.empty(); });
}

int RoutedTest::limp_until(const std::function<bool()>& done) const {
  int lives = 0;
  for (; lives < 200 && !done() && !HasFailure(); ++lives) {
    std::atomic<int> left = 1 + lives % 5;
    const InProcess life(test::client(sandbox::users::keelson), ns(), [&]() -> Result<> {
      if (left-- > 0) return {};
      return fail(Code::cancelled, "dead");
    });
    EXPECT_TRUE(test::eventually([&] { return left < 0 || done(); }));
  }
  EXPECT_TRUE(done());
  return lives;
}

}  // namespace keelson::rollout
