#include "hub/autonomy.h"

#include <keelson/core/hash.h>
#include <keelson/core/log.h>
#include <keelson/runtime/leader_election.h>

#include "hub/toleration.h"

namespace keelson::edge::hub {
namespace {

constexpr int autonomy_workers = 4;
constexpr Duration enrolment_poll = std::chrono::seconds(2);

Duration annotated_autonomy(const Object& object, Duration otherwise) {
  const auto text = object.annotation(autonomy_annotation);
  if (!text) return otherwise;
  const Result<Duration> time = parse_autonomy(*text);
  if (time) return *time;
  log::warn(
      "the annotation keelson.dev/autonomy is ignored",
      {{"kind", object.kind()}, {"object", object.key().text()}, {"reason", time.error().text()}});
  return otherwise;
}

// Hubs of different namespaces have different pods to look after.
std::string autonomy_lease_name(const Scope& scope) {
  std::string name = "keelson-edge-autonomy";
  if (scope.namespaces.empty()) return name;
  std::string all;
  for (const std::string& ns : std::set(scope.namespaces.begin(), scope.namespaces.end())) {
    all += ns + ",";
  }
  return name + "-" + short_hash(all);
}

}  // namespace

Autonomy::Autonomy(Client client, const Watches& watches, const Courier& courier,
                   Instruments instruments, Clock& clock)
    : client_(std::move(client)),
      watches_(watches),
      courier_(courier),
      instruments_(std::move(instruments)),
      clock_(clock),
      queue_(
          {.backoff = {.initial = std::chrono::milliseconds(50), .limit = std::chrono::seconds(60)},
           .clock = &clock}) {}

void Autonomy::start(AutonomyOptions options) {
  options_ = std::move(options);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const Key lease{options_.lease_namespace, autonomy_lease_name(watches_.scope())};
    do {
      LeaderElector elector(client_, {.lease = lease}, clock_);
      const Result<> led = elector.run(stop, [this](const std::stop_token& term) { lead(term); });
      if (!led && !stop.stop_requested()) {
        log::warn("this hub isn't looking after autonomy", {{"reason", led.error().text()}});
      }
    } while (clock_.sleep_for(std::chrono::seconds(5), stop));
  });
}

void Autonomy::lead(const std::stop_token& stop) {
  std::vector<std::jthread> workers;
  workers.reserve(autonomy_workers);
  for (int started = 0; started < autonomy_workers; ++started) {
    workers.emplace_back([&] {
      while (const auto key = queue_.take(stop)) {
        const Result<> done = reconcile(key->name, stop);
        if (done) {
          queue_.forget(*key);
        } else if (queue_.retry(*key) > std::chrono::seconds(1)) {
          log::warn("a pod lacks its toleration", {{"reason", done.error().text()}});
        }
        queue_.done(*key);
      }
    });
  }

  std::map<std::string, bool> known;  // Whether each node was enrolled at the last look.
  do {
    std::vector<std::string> nodes;
    courier_.read([&](const Catalog& catalog) { nodes = catalog.occupied_nodes(); });
    std::map<std::string, bool> seen;
    for (std::string& node : nodes) {
      const bool enrolled = options_.is_enrolled(node);
      if (const auto before = known.find(node);
          before == known.end() || before->second != enrolled) {
        review(node);
      }
      seen.emplace_hint(seen.end(), std::move(node), enrolled);
    }
    known = std::move(seen);
  } while (clock_.sleep_for(enrolment_poll, stop));
}

Result<> Autonomy::reconcile(const std::string& node, const std::stop_token& stop) const {
  std::vector<Key> keys;
  courier_.read([&](const Catalog& catalog) { keys = catalog.pods_on(node); });
  const bool enrolled = options_.is_enrolled(node);
  const Duration of_node =
      enrolled ? annotated_autonomy(watches_.get({Kind::node, {{}, node}}), options_.time)
               : Duration::zero();
  Result<> outcome;
  for (const Key& key : keys) {
    const Object pod = watches_.get({Kind::pod, key});
    if (!pod) continue;
    auto patch = toleration_patch(pod, enrolled ? annotated_autonomy(pod, of_node) : of_node);
    // The cache may be ahead of the catalog, and the name another node's by now.
    if (!patch || Catalog::describe(Kind::pod, pod, {}).node != node) continue;
    const Result<Object> written = client_.send(
        Write::patch(resource_of(Kind::pod), key, Patch::merge(std::move(*patch))), stop);
    if (written) {
      instruments_.tolerations_written.add();
    } else if (written.error().code != Code::not_found) {
      outcome = fail(written.error());
    }
  }
  return outcome;
}

}  // namespace keelson::edge::hub
