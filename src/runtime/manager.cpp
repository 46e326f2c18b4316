#include <atomic>
#include <cassert>
#include <map>
#include <set>
#include <typeindex>

#include <keelson/core/log.h>
#include <keelson/core/signals.h>
#include <keelson/runtime/manager.h>

#include "client_metrics.h"
#include "controller_loop.h"
#include "probes.h"
#include "process_metrics.h"
#include "task_group.h"

namespace keelson {

struct Manager::State {
  struct NamedTask {
    std::string name;
    Task task;
    Runs runs;
  };
  // All that decides what a cache holds.
  struct CacheId {
    std::type_index type;
    std::string api_version;
    std::string plural;
    std::vector<std::string> namespaces;
    std::string label_selector;
    std::string field_selector;
    bool metadata_only;
    Transform transform;

    bool operator==(const CacheId&) const = default;
  };

  State(Client its_client, ManagerOptions its_options)
      : client(std::move(its_client)),
        options(std::move(its_options)),
        clock(options.clock != nullptr ? *options.clock : Clock::system()),
        part(client, options.selector),
        request_hook(detail::report_requests(client, probes.metrics)) {
    if (options.leader_election) elector.emplace(client, *options.leader_election, clock);
    // A reconcile that ignores its stop token would otherwise keep a deposed process alive.
    probes.health.push_back(
        {"lease", [this]() -> Result<> {
           if (!leading || elector->still_leader()) return {};
           return fail(Code::unavailable, "the lease is lost, and the controllers haven't stopped");
         }});
    probes.ready.push_back({"caches", [this]() -> Result<> {
                              if (synced) return {};
                              return fail(Code::unavailable, "the caches aren't synced yet");
                            }});
  }

  Result<> check() const {
    std::set<std::string> names;
    for (const auto& controller : controllers) {
      KEELSON_TRY(detail::check_controller(*controller));
      if (!names.insert(controller->name).second) {
        return fail(Code::invalid, "two controllers are named " + controller->name);
      }
    }
    return {};
  }

  Result<> sync_caches(const std::stop_token& stop) {
    std::vector<const Informer*> all;
    {
      const std::lock_guard lock(mutex);
      for (const auto& [id, cache] : caches) all.push_back(cache.get());
    }
    for (const auto& controller : controllers) {
      for (const auto& source : controller->sources) all.push_back(source.cache);
    }
    for (const Informer* cache : all) KEELSON_TRY(cache->wait_synced(stop, options.sync_timeout));
    synced = true;
    return {};
  }

  void start_tasks(detail::TaskGroup& group, Runs which) const {
    for (const auto& [name, task, runs] : tasks) {
      if (runs == which) group.start(name, task);
    }
  }

  Result<> lead(const std::stop_token& stop) {
    detail::TaskGroup group(stop);
    start_tasks(group, Runs::on_leader);
    for (const auto& controller : controllers) {
      group.start("controller " + controller->name, [&](std::stop_token end) -> Result<> {
        detail::run_controller(*controller, probes.metrics, clock, end);
        return {};
      });
    }
    Result<> result = group.wait();
    if (!elector || elector->still_leader()) flush_events();
    return result;
  }

  void report_leading(bool leads) const {
    if (!options.leader_election) return;
    probes.metrics
        .gauge("leader_election_master_status", "1 while this process holds the lease.",
               {{"name", options.leader_election->lease.name}})
        .set(leads ? 1 : 0);
  }

  Result<> lead_when_elected(const std::stop_token& stop) {
    if (!elector) return lead(stop);
    Result<> led;
    const Result<> elected = elector->run(stop, [&](std::stop_token term) {
      report_leading(true);
      leading = true;
      led = lead(term);
      leading = false;
      report_leading(false);
    });
    return elected ? led : elected;
  }

  [[nodiscard]] Hook guard_writes() const {
    if (!elector) return {};
    return client.guard_writes([this]() -> Result<> {
      if (elector->still_leader()) return {};
      return fail(Error{.code = Code::cancelled, .message = "this process doesn't hold the lease"});
    });
  }

  void flush_events() {
    std::vector<EventRecorder*> all;
    {
      const std::lock_guard lock(mutex);
      for (auto& [component, recorder] : recorders) all.push_back(&recorder);
    }
    const Instant deadline = Clock::system().after(std::chrono::seconds(2));
    for (EventRecorder* recorder : all) recorder->flush(deadline - Clock::system().now());
  }

  Result<> run(const std::stop_token& stop) {
    KEELSON_TRY(check());
    guard = guard_writes();
    report_leading(false);  // An alert must see this even if the caches never sync.
    std::optional<net::HttpServer> server;
    if (!options.address.empty()) {
      server = KEELSON_TRY(detail::serve_probes(options.address, probes));
      set_url(server->url());
      log::info("serving probes and metrics", {{"url", server->url()}});
    }
    if (Result<> ready = sync_caches(stop); !ready) {
      return stop.stop_requested() ? Result<>() : ready;
    }
    detail::TaskGroup group(stop);
    start_tasks(group, Runs::everywhere);
    group.start("", [this](std::stop_token end) { return lead_when_elected(end); });
    return group.wait();
  }

  void set_url(std::string text) {
    const std::lock_guard lock(mutex);
    url = std::move(text);
  }

  Client client;
  ManagerOptions options;
  Clock& clock;
  Part part;
  detail::Probes probes;
  Hook request_hook;
  Hook process_hook = detail::report_process(probes.metrics);
  std::optional<LeaderElector> elector;
  Hook guard;
  std::atomic<bool> started = false;
  std::atomic<bool> synced = false;
  std::atomic<bool> leading = false;  ///< By election.

  std::mutex mutex;
  std::vector<std::pair<CacheId, std::unique_ptr<Informer>>> caches;
  std::map<std::string, EventRecorder> recorders;
  std::string url;

  // Last, since their functions may own what refers to the caches.
  std::vector<std::unique_ptr<detail::ControllerSpec>> controllers;
  std::vector<NamedTask> tasks;
};

Manager::Manager(Client client, ManagerOptions options)
    : state_(std::make_unique<State>(std::move(client), std::move(options))) {}

Manager::~Manager() = default;

const Client& Manager::client() const { return state_->client; }
Clock& Manager::clock() const { return state_->clock; }
const Metrics& Manager::metrics() const { return state_->probes.metrics; }

Part& Manager::part() const { return state_->part; }

EventRecorder& Manager::events(const std::string& component) {
  const std::lock_guard lock(state_->mutex);
  return state_->recorders
      .try_emplace(component, state_->client, component, EventOptions{.clock = &state_->clock})
      .first->second;
}

Informer& Manager::shared_cache(
    const std::type_info& type, const Resource& resource, CacheOptions options,
    const std::function<std::unique_ptr<Informer>(const CacheOptions&)>& make) {
  if (options.ns.empty() && options.namespaces.empty()) {
    options.ns = state_->options.ns;
    options.namespaces = state_->options.namespaces;
  }
  if (options.clock == nullptr) options.clock = &state_->clock;
  State::CacheId wanted{type,
                        resource.api_version(),
                        resource.plural,
                        detail::watched_namespaces(resource, options),
                        options.label_selector,
                        options.field_selector,
                        options.metadata_only,
                        options.transform};
  const std::lock_guard lock(state_->mutex);
  for (const auto& [id, cache] : state_->caches) {
    if (id == wanted) return *cache;
  }
  return *state_->caches.emplace_back(std::move(wanted), make(options)).second;
}

ControllerBuilder Manager::controller(std::string name) {
  auto spec = std::make_unique<detail::ControllerSpec>();
  spec->queue = std::make_shared<WorkQueue>(
      WorkQueueOptions{.clock = &state_->clock, .metrics = metrics(), .name = name});
  spec->name = std::move(name);
  spec->part = &state_->part;
  return {*this, std::move(spec)};
}

void Manager::add_controller(std::unique_ptr<detail::ControllerSpec> spec) {
  assert(!state_->started && "add controllers before run()");
  state_->controllers.push_back(std::move(spec));
}

void Manager::add_task(std::string name, Task task, Runs runs) {
  assert(!state_->started && "add tasks before run()");
  state_->tasks.push_back({std::move(name), std::move(task), runs});
}

void Manager::add_health_check(std::string name, Check check) {
  assert(!state_->started && "add checks before run()");
  state_->probes.health.push_back({std::move(name), std::move(check)});
}

void Manager::add_ready_check(std::string name, Check check) {
  assert(!state_->started && "add checks before run()");
  state_->probes.ready.push_back({std::move(name), std::move(check)});
}

Result<> Manager::run(std::stop_token stop) {
  if (state_->started.exchange(true)) return fail(Code::invalid, "a manager runs only once");
  Result<> result = state_->run(stop);
  state_->set_url("");
  return result;
}

int Manager::run_until_signal() {
  const StopOnSignal signals;
  const Result<> result = run(signals.token());
  if (!result) log::error("stopped", {{"error", result.error().text()}});
  return result ? 0 : 1;
}

bool Manager::still_leader() const { return !state_->elector || state_->elector->still_leader(); }

std::string Manager::url() const {
  const std::lock_guard lock(state_->mutex);
  return state_->url;
}

}  // namespace keelson
