#include <keelson/core/log.h>
#include <keelson/runtime/standing_by.h>

namespace keelson {

Result<> run_standing_by_again(const Client& client, ManagerOptions options,
                               const std::function<void(Manager&)>& set_up,
                               const std::stop_token& stop) {
  // Under one identity it can take up its own lease at once, if nobody else has meanwhile.
  if (auto& election = options.leader_election) {
    election->identity = LeaderElector(client, *election).identity();
  }
  Clock& clock = options.clock != nullptr ? *options.clock : Clock::system();
  for (bool has_led = false; !stop.stop_requested(); has_led = true) {
    Manager manager(client, options);
    set_up(manager);
    Result<> ended = manager.run(stop);
    if (ended) break;
    const Error& error = ended.error();
    if (error.reason == reason_lease_lost) {
      log::warn("no longer leading", {{"error", error.text()}});
    } else if (has_led && (error.code == Code::forbidden || error.code == Code::unauthorized ||
                           error.code == Code::not_found)) {
      // A server that is starting says so until it has read its roles and definitions.
      log::warn("can't stand by yet", {{"error", error.text()}});
      clock.sleep_for(options.leader_election.value().retry_period, stop);
    } else {
      return ended;
    }
    options.sync_timeout = Duration::max();
  }
  return {};
}

}  // namespace keelson
