#include "prober.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include <keelson/net/http_client.h>
#include <keelson/runtime/manager.h>

#include "diagnosis.h"
#include "facts.h"

namespace keelson::rollout {
namespace {

constexpr std::size_t max_check_bytes_in_flight = std::size_t{16} << 20;
constexpr std::chrono::milliseconds leadership_recheck{200};
// A connection kept for each pod would take more files than a process may open.
constexpr std::chrono::milliseconds check_connection_linger{40};

Result<net::Request> check_request(const CheckPlan& plan, const std::string& ip, const Key& worker,
                                   std::chrono::milliseconds timeout) {
  const bool post = plan.checker.kind == Checker::Kind::advanced;
  const char* method = post ? "POST" : "GET";
  // The headers are kube-sharding's, odd as they are.
  return net::Request{
      .method = method,
      .url = KEELSON_TRY(plan.url(ip)),
      .headers = {{"Content-Type", post ? "application/x-www-form-urlencoded" : "application/json"},
                  {"Method", method}},
      .body = plan.body(worker),
      .deadline = std::chrono::steady_clock::now() + timeout,
      .max_body = max_check_reply_bytes};
}

}  // namespace

// Guarded by the prober's mutex. A pod has at most one request in flight, so that it never hears of
// an earlier target after a later one.
struct Prober::Probe {
  using Queue = std::multimap<Instant, std::shared_ptr<Probe>>;

  std::string uid;
  Key worker;
  std::shared_ptr<const std::function<void()>> changed;

  std::string ip;
  std::string template_id;
  decltype(PodFacts::run) run{};
  std::shared_ptr<const CheckPlan> plan;  ///< Null while it is not to be checked.

  Diagnosis diagnosis;
  std::uint64_t epoch = 0;  ///< Only the answer to a request of this epoch counts.
  bool in_flight = false;
  Queue* queue = nullptr;
  Queue::iterator place;

  [[nodiscard]] bool is_about(const PodFacts& pod) const {
    return run == pod.run && template_id == pod.template_id && ip == pod.ip;
  }
};

struct Prober::State {
  struct Flight {
    std::shared_ptr<Probe> probe;
    std::shared_ptr<const CheckPlan> plan;
    std::string ip;
    std::uint64_t epoch = 0;
    bool suspect = false;
    Instant started;
  };

  explicit State(ProberOptions given)
      : options(std::move(given)),
        clock(options.clock != nullptr ? *options.clock : Clock::system()) {}

  // These need the mutex.

  static void unqueue(Probe& probe) {
    if (probe.queue != nullptr) std::exchange(probe.queue, nullptr)->erase(probe.place);
  }

  void schedule(const std::shared_ptr<Probe>& probe, Instant due) {
    unqueue(*probe);
    if (!probe->plan || probe->in_flight) return;
    probe->queue = probe->diagnosis.last_failed() ? &suspects : &waiting;
    probe->place = probe->queue->emplace(due, probe);
  }

  void retarget(const std::shared_ptr<Probe>& probe, std::shared_ptr<const CheckPlan> plan) {
    probe->plan = std::move(plan);
    ++probe->epoch;
    probe->diagnosis.hurry();
    schedule(probe, clock.now());
    if (probe->plan) nudge.request_stop();
  }

  void forget(const std::shared_ptr<Probe>& probe) {
    retarget(probe, nullptr);
    // The pod may have changed hands, and be another owner's by now.
    const auto found = probes.find(probe->uid);
    if (found != probes.end() && found->second == probe) probes.erase(found);
  }

  // The queue whose head goes next, or null if none may.
  Probe::Queue* next_queue() {
    if (flying >= options.max_in_flight || flying_bytes >= max_check_bytes_in_flight)
      return nullptr;
    if (suspects.empty() || 2 * flying_suspects >= options.max_in_flight) {
      return waiting.empty() ? nullptr : &waiting;
    }
    return waiting.empty() || suspects.begin()->first < waiting.begin()->first ? &suspects
                                                                               : &waiting;
  }

  // Moves what is due to `flights`, and says when to look again.
  Instant take_due(std::vector<Flight>& flights) {
    const Instant now = clock.now();
    while (Probe::Queue* queue = next_queue()) {
      const auto [due, probe] = *queue->begin();
      if (due > now) return due;
      unqueue(*probe);
      probe->in_flight = true;
      flights.push_back({probe, probe->plan, probe->ip, probe->epoch, queue == &suspects, now});
      ++flying;
      flying_suspects += queue == &suspects ? 1 : 0;
      flying_bytes += probe->plan->shared_body.size();
    }
    return Instant::max();
  }

  // This takes the mutex.
  void land(const Flight& flight, CheckReply reply) {
    const Instant now = clock.now();
    if (observer) {
      observer(*flight.plan, reply.kind == CheckReply::Kind::success, now - flight.started);
    }
    Probe& probe = *flight.probe;
    {
      const std::scoped_lock lock(mutex);
      --flying;
      flying_suspects -= flight.suspect ? 1 : 0;
      flying_bytes -= flight.plan->shared_body.size();
      probe.in_flight = false;
      if (probe.epoch != flight.epoch) return schedule(flight.probe, now);

      const Health before = probe.diagnosis.health();
      schedule(flight.probe, now + probe.diagnosis.note(std::move(reply), probe.plan->checker, now,
                                                        options.period));
      const Health& after = probe.diagnosis.health();
      if (before.state == after.state && before.acknowledged == after.acknowledged &&
          before.problem == after.problem) {
        return;
      }
    }
    if (*probe.changed) (*probe.changed)();
    if (listener) listener(probe.worker);
  }

  const ProberOptions options;
  Clock& clock;
  Listener listener;
  Observer observer;

  std::mutex mutex;
  std::unordered_map<std::string, std::shared_ptr<Probe>> probes;  ///< By the pod's UID.
  Probe::Queue waiting;
  Probe::Queue suspects;
  std::size_t flying = 0;
  std::size_t flying_suspects = 0;
  std::size_t flying_bytes = 0;
  /// Ends the thread's wait. A token is all that both the clock and a request group heed.
  std::stop_source nudge;
};

Prober::Prober(ProberOptions options) : state_(std::make_unique<State>(std::move(options))) {}

Prober::~Prober() = default;

void Prober::on_change(Listener listener) { state_->listener = std::move(listener); }

void Prober::on_answer(Observer observer) { state_->observer = std::move(observer); }

Result<> Prober::run(const std::stop_token& stop) {
  State& state = *state_;
  net::RequestGroup requests(
      KEELSON_TRY(net::HttpClient::create({.idle_timeout = check_connection_linger})));
  std::unordered_map<std::size_t, State::Flight> flights;
  std::size_t tags = 0;
  const std::stop_callback on_stop(stop, [&] {
    const std::scoped_lock lock(state.mutex);
    state.nudge.request_stop();
  });

  while (true) {
    const bool may_send = !state.options.may_send || state.options.may_send();
    std::vector<State::Flight> due;
    std::stop_token nudged;
    Instant next;
    {
      const std::scoped_lock lock(state.mutex);
      if (stop.stop_requested()) return {};
      if (state.nudge.stop_requested()) state.nudge = {};
      nudged = state.nudge.get_token();
      next = may_send ? state.take_due(due) : state.clock.after(leadership_recheck);
    }
    for (State::Flight& flight : due) {
      auto request =
          check_request(*flight.plan, flight.ip, flight.probe->worker, state.options.timeout);
      if (request) {
        requests.start(++tags, *std::move(request));
        flights.emplace(tags, std::move(flight));
      } else {
        state.land(flight, CheckReply::of(request.error()));
        next = state.clock.now();
      }
    }

    if (flights.empty()) {
      state.clock.sleep_until(next, nudged);
      continue;
    }
    const net::Deadline until =
        std::chrono::steady_clock::now() +
        (std::min(next, state.clock.after(state.options.period)) - state.clock.now());
    if (const auto done = requests.next(nudged, until)) {
      const State::Flight flight = std::move(flights.extract(done->tag).mapped());
      const Result<net::Response>& response = done->response;
      state.land(flight, response ? CheckReply::of(*flight.plan, response->status, response->body)
                                  : CheckReply::of(response.error()));
    }
  }
}

std::optional<Health> Prober::last(const PodFacts& pod) const {
  const std::scoped_lock lock(state_->mutex);
  const auto found = state_->probes.find(pod.uid);
  if (found == state_->probes.end()) return std::nullopt;
  return found->second->is_about(pod) ? found->second->diagnosis.health() : Health();
}

std::shared_ptr<Prober> add_prober(Manager& manager) {
  auto prober = std::make_shared<Prober>(ProberOptions{
      .clock = &manager.clock(), .may_send = [&manager] { return manager.still_leader(); }});
  manager.add_task("health-checks",
                   [prober](const std::stop_token& stop) { return prober->run(stop); });
  return prober;
}

Checkups::Checkups(std::shared_ptr<Prober> prober, std::function<void()> changed)
    : prober_(std::move(prober)),
      changed_(std::make_shared<const std::function<void()>>(std::move(changed))) {}

Checkups::Checkups(Checkups&& other) noexcept { *this = std::move(other); }

Checkups& Checkups::operator=(Checkups&& other) noexcept {
  begin();
  end();
  prober_ = std::move(other.prober_);
  changed_ = std::move(other.changed_);
  entries_ = std::exchange(other.entries_, {});
  pass_ = other.pass_;
  return *this;
}

Checkups::~Checkups() {
  begin();
  end();
}

Health Checkups::of(const std::shared_ptr<const CheckPlan>& plan, const PodFacts& pod,
                    bool applied) {
  if (!prober_) return {};
  Prober::State& state = *prober_->state_;
  Entry& entry = entries_[pod.uid];
  entry.pass = pass_;
  const std::scoped_lock lock(state.mutex);
  if (!entry.probe) {
    entry.probe = state.probes[pod.uid] = std::make_shared<Prober::Probe>(
        Prober::Probe{.uid = pod.uid, .worker = {pod.key.ns, pod.worker}, .changed = changed_});
  }
  Prober::Probe& probe = *entry.probe;

  // The address of a pod that has ended may be another's already.
  const bool wanted = plan && applied && pod.containers_ready && !pod.ip.empty() &&
                      !pod.terminating && pod.stage != Stage::finished;
  if (!wanted) {
    probe.diagnosis = {};
    state.retarget(entry.probe, nullptr);
  } else if (!probe.plan || !probe.is_about(pod) ||
             (probe.plan != plan && !probe.plan->asks_the_same_as(*plan))) {
    probe.ip = pod.ip;
    probe.template_id = pod.template_id;
    probe.run = pod.run;
    probe.diagnosis = {};
    state.retarget(entry.probe, plan);
  } else if (probe.plan->fingerprint != plan->fingerprint) {
    state.retarget(entry.probe, plan);
  } else {
    probe.plan = plan;
  }
  return probe.diagnosis.health();
}

void Checkups::end() {
  std::erase_if(entries_, [&](const auto& item) {
    if (item.second.pass == pass_) return false;
    const std::scoped_lock lock(prober_->state_->mutex);
    prober_->state_->forget(item.second.probe);
    return true;
  });
}

}  // namespace keelson::rollout
