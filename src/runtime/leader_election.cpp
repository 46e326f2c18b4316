#include <algorithm>
#include <array>
#include <thread>

#include <unistd.h>

#include <keelson/core/backoff.h>
#include <keelson/core/hash.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>
#include <keelson/runtime/leader_election.h>

#include "catching.h"
#include "lease.h"

namespace keelson {
namespace {

std::string identity_of_this_process() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return std::string(host.data()) + '_' + random_suffix(12);
}

Result<> check_election(const LeaderElectionOptions& options) {
  if (options.lease.name.empty()) return fail(Code::invalid, "the lease needs a name");
  if (options.retry_period <= Duration::zero() ||
      options.renew_deadline <= options.retry_period * 6 / 5 ||
      options.lease_duration <= options.renew_deadline) {
    return fail(Code::invalid,
                "the lease must last longer than the renew deadline, and that longer than 1.2 "
                "retry periods, as in 15s, 10s and 2s");
  }
  return {};
}

bool is_lease_refusal(const Error& error) {
  return error.code == Code::invalid || error.code == Code::unauthorized ||
         error.code == Code::forbidden || error.code == Code::not_found;
}

}  // namespace

// One round of waiting, leading and releasing.
class LeaderElector::Term {
 public:
  explicit Term(LeaderElector& elector)
      : elector_(elector),
        options_(elector.options_),
        clock_(elector.clock_),
        leases_(elector.client_.api(Resource{"coordination.k8s.io", "v1", "Lease", "leases"},
                                    options_.lease.ns)),
        record_(options_.lease.name, options_.identity, options_.lease_duration) {}

  // False if stopped first.
  Result<bool> acquire(const std::stop_token& stop) {
    std::string holder;
    int refusals = 0;
    Instant tried;
    do {
      tried = clock_.now();
      const Result<> seen = read(stop);
      const Result<bool> won = seen ? claim(stop) : fail(seen.error());
      if (won && *won) return true;
      // A server that is starting refuses a read that has worked before, until it knows the roles.
      const bool passing = !seen && !holder.empty();
      refusals = !won && !passing && is_lease_refusal(won.error()) ? refusals + 1 : 0;
      if (refusals == 3) return fail(won.error());
      if (!won && !stop.stop_requested()) warn("can't take the lease", won.error());
      if (won && holder != record_.holder()) {
        holder = record_.holder();
        log::info("standing by", {{"lease", options_.lease.text()}, {"leader", holder}});
      }
    } while (clock_.sleep_until(next_try(tried), stop));
    return false;
  }

  Result<> hold(const std::stop_token& stop, const std::function<void(std::stop_token)>& lead) {
    log::info("leading", {{"lease", options_.lease.text()}, {"identity", options_.identity}});
    const std::stop_callback forward(stop, [&] { leading_.request_stop(); });
    Result<> led;
    {
      // Renewal goes on after `stop`, until `lead` has wound down. It may hang in a request, so
      // another thread keeps the deadline.
      const std::jthread renewer([&](std::stop_token end) { keep_renewing(end); });
      const std::jthread watchdog([&](std::stop_token end) { await_lapse(end); });
      led = detail::catching([&]() -> Result<> {
        lead(leading_.get_token());
        return {};
      });
    }
    const bool kept = !lost_ && elector_.still_leader();
    elector_.leads_until_ = Instant::min();
    if (kept) {
      release();
      return led;
    }
    Error loss{.code = Code::conflict,
               .message = "the lease was lost to " + quote(record_.holder())};
    if (record_.is_ours()) {
      loss = {.code = Code::timeout,
              .message = "the lease was lost: it wasn't renewed within " +
                         format_duration(options_.renew_deadline) +
                         (last_failure_.empty() ? "" : ": " + last_failure_)};
    }
    loss.reason = reason_lease_lost;
    return fail(std::move(loss));
  }

 private:
  // Seeing the last renewal late already costs a takeover one period. Neither a request that hung
  // nor the end of the lease may cost another.
  [[nodiscard]] Instant next_try(Instant tried) const {
    const Instant usual = tried + jittered(options_.retry_period, 0.2);
    return record_.runs_out() > tried ? std::min(usual, record_.runs_out()) : usual;
  }

  void release() {
    if (!record_.exists()) return;
    Result<> done = write(record_.released(clock_.wall()), {});
    // A renewal that was cancelled on its way may have arrived all the same.
    if (failed_with(done, Code::conflict) && read({})) {
      if (!record_.is_ours()) return;
      done = write(record_.released(clock_.wall()), {});
    }
    if (!done) warn("can't release the lease, so it will run out", done.error());
  }

  Result<> read(const std::stop_token& stop) {
    const auto lease = leases_.get(options_.lease.name, {}, stop);
    if (!failed_with(lease, Code::not_found)) return note(lease);
    record_.observe({}, clock_.now());
    return {};
  }

  Result<> write(const Json& lease, const std::stop_token& stop) {
    return note(record_.exists() ? leases_.replace(lease, {}, stop)
                                 : leases_.create(lease, {}, stop));
  }

  Result<> note(const Result<Object>& lease) {
    if (!lease) return fail(lease.error());
    Json json = KEELSON_TRY(lease->json());
    record_.observe(std::move(json), clock_.now());
    return {};
  }

  // Just after a read. False if another has it.
  Result<bool> claim(const std::stop_token& stop) {
    // Counted from before the request, and so from before anyone else can have seen it.
    const Instant start = clock_.now();
    if (!record_.may_claim(start)) return false;
    const Result<> written = write(record_.claimed(clock_.wall()), stop);
    if (failed_with(written, Code::conflict) || failed_with(written, Code::already_exists)) {
      return false;
    }
    KEELSON_TRY(written);
    elector_.leads_until_ = start + options_.renew_deadline;
    return true;
  }

  // One write, unless the Lease has been touched by someone else.
  Result<> renew(const std::stop_token& stop) {
    Result<> written = write(record_.claimed(clock_.wall()), stop);
    if (written || stop.stop_requested()) return written;
    KEELSON_TRY(read(stop));
    return record_.is_ours() ? write(record_.claimed(clock_.wall()), stop) : written;
  }

  void keep_renewing(const std::stop_token& end) {
    while (clock_.sleep_for(options_.retry_period, end)) {
      const Instant start = clock_.now();
      if (!elector_.still_leader()) break;
      const Result<> renewed = renew(end);
      if (end.stop_requested()) return;
      if (!record_.is_ours() || !elector_.still_leader()) break;
      if (renewed) {
        const std::lock_guard lock(mutex_);
        if (!lost_) elector_.leads_until_ = start + options_.renew_deadline;
      } else {
        warn("can't renew the lease", renewed.error());
      }
      last_failure_ = renewed ? "" : renewed.error().text();
    }
    if (!end.stop_requested()) lose();
  }

  void await_lapse(const std::stop_token& end) {
    while (elector_.still_leader()) {
      if (!clock_.sleep_until(elector_.leads_until_, end)) return;
    }
    lose();
  }

  // For good: a renewal that is still under way doesn't undo it.
  void lose() {
    {
      const std::lock_guard lock(mutex_);
      lost_ = true;
      elector_.leads_until_ = Instant::min();
    }
    leading_.request_stop();
  }

  void warn(std::string_view message, const Error& error) const {
    log::warn(message, {{"lease", options_.lease.text()}, {"error", error.text()}});
  }

  LeaderElector& elector_;
  const LeaderElectionOptions& options_;
  Clock& clock_;
  Api<Object> leases_;
  detail::LeaseRecord record_;
  std::string last_failure_;
  std::stop_source leading_;
  std::mutex mutex_;
  bool lost_ = false;
};

LeaderElector::LeaderElector(const Client& client, LeaderElectionOptions options, Clock& clock)
    // A request that hangs must leave time for another before the deadline.
    : client_(client.for_lease().with_json().with_timeout(
          std::chrono::ceil<std::chrono::milliseconds>(options.renew_deadline / 2))),
      options_(std::move(options)),
      clock_(clock) {
  if (options_.lease.ns.empty()) options_.lease.ns = client.config().ns;
  if (options_.identity.empty()) options_.identity = identity_of_this_process();
}

Result<> LeaderElector::run(const std::stop_token& stop,
                            const std::function<void(std::stop_token)>& lead) {
  const auto result = [&]() -> Result<> {
    KEELSON_TRY(check_election(options_));
    Term term(*this);
    if (!KEELSON_TRY(term.acquire(stop))) return {};
    return term.hold(stop, lead);
  }();
  if (!result) return fail(result.error().during("leader election " + options_.lease.text()));
  return {};
}

}  // namespace keelson
