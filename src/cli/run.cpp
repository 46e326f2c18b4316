#include <memory>

#include <fmt/format.h>
#include <malloc.h>

#include <keelson/rollout/controller.h>

#include "commands.h"

namespace keelson::cli {
namespace {

struct RunFlags {
  std::vector<std::string> controllers{"rollout"};
  bool no_leader_election = false;
  std::string lease;
  Duration lease_duration = LeaderElectionOptions().lease_duration;
  std::string address;
};

// Processes that manage the same objects must agree on the lease, whatever their kubeconfigs say.
LeaderElectionOptions election_of(const RunFlags& flags, const std::string& ns) {
  Key lease = Key::parse(flags.lease.empty() ? "keelson" : flags.lease);
  if (lease.ns.empty()) lease.ns = ns.empty() ? "kube-system" : ns;
  return {.lease = std::move(lease),
          .lease_duration = flags.lease_duration,
          .renew_deadline = flags.lease_duration * 2 / 3,
          .retry_period = flags.lease_duration * 2 / 15};
}

Result<> run_controllers(const Context& context, const RunFlags& flags) {
  if (flags.lease_duration < std::chrono::seconds(1) ||
      flags.lease_duration > std::chrono::hours(1)) {
    return usage_error("--lease-duration must be from 1s to 1h");
  }

#ifdef M_ARENA_MAX
  // Facts are made on one thread and dropped on another. With a heap for each thread, the holes
  // that this leaves double the memory.
  mallopt(M_ARENA_MAX, 2);
#endif
  const Client client = KEELSON_TRY(Client::from_environment(context.config));
  KEELSON_TRY(rollout::check_installed(client, context.stop));
  ManagerOptions options{.ns = context.config.ns, .address = flags.address};
  if (!flags.no_leader_election) options.leader_election = election_of(flags, options.ns);
  Manager manager(client, std::move(options));
  rollout::add_controllers(manager);
  return manager.run(context.stop);
}

}  // namespace

Subcommand install_command() {
  auto print = std::make_shared<bool>(false);
  return {.name = "install",
          .summary = "Add or update Keelson's custom resource definitions",
          .flags = {{"--print", "Print the manifest instead of applying it", print.get()}},
          .run = [print](const Context& context) -> Result<> {
            if (*print) {
              context.out.write(rollout::definitions());
              return {};
            }
            const Client client = KEELSON_TRY(Client::from_environment(context.config));
            const auto names = KEELSON_TRY(rollout::install(client, context.stop));
            for (const std::string& name : names) {
              context.out.write(fmt::format("customresourcedefinition/{} applied\n", name));
            }
            return {};
          }};
}

Subcommand run_command() {
  auto flags = std::make_shared<RunFlags>();
  return {
      .name = "run",
      .summary = "Run the controllers until interrupted",
      .details =
          "They manage every namespace, or only the one given with -n. Any number of\n"
          "processes may run: one leads, and the others stand by.",
      .flags = {{"--controllers", "Which to run", &flags->controllers, {"rollout"}},
                {"--lease",
                 "[NAMESPACE/]NAME of the leader's Lease; by default keelson, in the namespace of "
                 "-n or else in kube-system",
                 &flags->lease},
                {"--lease-duration", "How long a standby waits for a silent leader",
                 &flags->lease_duration},
                {"--no-leader-election", "Lead at once, without a Lease",
                 &flags->no_leader_election},
                {"--address", "Serve /healthz, /readyz and /metrics here, such as :8080",
                 &flags->address}},
      .run = [flags](const Context& context) { return run_controllers(context, *flags); }};
}

}  // namespace keelson::cli
