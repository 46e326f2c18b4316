#include "reconciler.h"

#include <algorithm>

#include "run_pass.h"

namespace keelson::rollout {
namespace {

// A cache that hasn't caught up by then never will, as after etcd was restored from a backup.
constexpr std::chrono::minutes knowledge_lifetime{2};

// From the start of a pass to that of the next. In a stream of events, one pass should serve many,
// but the longer it takes, the less they can afford to wait for it.
Duration pace_after(Duration took) {
  using namespace std::chrono_literals;
  return std::min(20 * took, std::max<Duration>(12ms, 25ms - 3 * took));
}

}  // namespace

Reconciler::Reconciler(Manager& manager, Services services, std::function<void(const Target&)> wake)
    : manager_(manager),
      services_(std::move(services)),
      feeds_(*services_.feeds),
      wake_(std::move(wake)),
      events_(manager.events("keelson-rollout")),
      reactions_(manager.metrics().histogram(
          "keelson_rollout_reaction_seconds",
          "From the arrival of a pod's event until the resulting request is sent.", {},
          {0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 1, 2.5,
           10})) {}

Result<Next> Reconciler::reconcile(const Target& target, std::stop_token stop) {
  Result<Next> next = attempt(target, stop, false);
  if (next || next.error().reason != reason_unconfirmed) return next;

  // A write that landed after the server was read would be missed.
  Memory& memory = memory_of(target);
  if (!memory.outbox.idle()) return Next::done();
  memory.last_learned = manager_.clock().now();
  memory.memos.forget();
  const Result<> read = memory.knowledge.refresh(manager_.client(), stop);
  if (failed_with(read, Code::not_found)) return Next::done();
  KEELSON_TRY(read);
  return attempt(target, stop, true);
}

Result<Next> Reconciler::attempt(const Target& target, const std::stop_token& stop, bool fresh) {
  const Clock& clock = manager_.clock();
  Memory& memory = memory_of(target);
  const Instant start = Instant::clock::now();
  memory.timers.begin(clock.now(), clock.wall());
  KEELSON_TRY(collect_answers(memory, target));
  if (start < memory.rested && !fresh) return Next::after(memory.rested - start);
  if (memory.last_learned && memory.timers.reached(*memory.last_learned + knowledge_lifetime) &&
      memory.outbox.idle()) {
    memory.knowledge = Knowledge(feeds_, target);
    memory.last_learned.reset();
    memory.memos.forget();
  }

  Shared<Document> root = memory.knowledge.root();
  // Another part takes over as a new leader would, and the ledger fences what is still under way.
  if (!root || root->terminating || (root->owner && root->owner->is_a(shard_groups())) ||
      !manager_.part().selector().matches(root->json["metadata"]["labels"])) {
    forget(target);
    return Next::done();
  }
  if (root->uid != memory.uid) {
    memory = Memory{.uid = root->uid, .knowledge = Knowledge(feeds_, target)};
    const auto wake = [wake = wake_, target] { wake(target); };
    memory.checkups = Checkups(services_.prober, wake);
    memory.outbox = Outbox(*services_.steps, wake, reactions_);
    memory.timers.begin(clock.now(), clock.wall());
  }
  if (root->generation != memory.generation) {
    // What was decided for the old spec lands first. Each answer brings another reconcile.
    if (!memory.outbox.idle()) return Next::done();
    memory.generation = root->generation;
    memory.spec = Spec::of(target, root->spec());
    memory.groundwork.reset();
    memory.refusals.clear();
    services_.metrics->saw_spec(target, *root);
  }

  if (memory.recording && memory.recording->blocks) return Next::done();
  if (memory.recording) root = memory.recording->root;
  if (!memory.knowledge.is_outdated(*root)) {
    if (!memory.recording && memory.ledger_source != root) {
      memory.ledger = KEELSON_TRY(Ledger::of(root->status()));
      memory.ledger_source = root;
    }
    Ledger& stored = memory.recording ? memory.recording->ledger : memory.ledger;
    Pass pass{manager_.client(), feeds_, stop, target, memory, root, stored, fresh};
    KEELSON_TRY(run_pass(pass, services_, events_));
    memory.rested = start + pace_after(Instant::clock::now() - start);
  }
  if (memory.last_learned) memory.timers.reached(*memory.last_learned + knowledge_lifetime);
  const std::optional<Duration> wake = memory.timers.wake();
  if (!wake) return Next::done();
  return Next::after(std::max(Duration::zero(), memory.timers.now() + *wake - clock.now()));
}

Memory& Reconciler::memory_of(const Target& target) {
  const std::scoped_lock lock(mutex_);
  const Slot slot{target.kind, target.key};
  auto found = memories_.find(slot);
  if (found == memories_.end()) {
    found = memories_.emplace(slot, Memory{.knowledge = Knowledge(feeds_, target)}).first;
  }
  return found->second;
}

void Reconciler::forget(const Target& target) {
  const std::scoped_lock lock(mutex_);
  memories_.erase({target.kind, target.key});
}

}  // namespace keelson::rollout
