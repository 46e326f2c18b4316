#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include <keelson/core/heap.h>
#include <keelson/core/log.h>
#include <keelson/etcd/controller.h>
#include <keelson/etcd/install.h>
#include <keelson/rollout/controller.h>
#include <keelson/runtime/standing_by.h>

#include "commands.h"
#include "objects/blueprint.h"
#include "part_flags.h"

namespace keelson::cli {
namespace {

using ControllerNames = std::vector<std::string>;

ControllerNames all_controllers() { return {"rollout", "etcd"}; }

bool is_named(const ControllerNames& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

struct InstallFlags {
  ControllerNames controllers;
  bool print = false;
};

Result<> install_definitions(const Context& context, const InstallFlags& flags) {
  const bool all = flags.controllers.empty();
  const bool with_rollout = all || is_named(flags.controllers, "rollout");
  bool with_etcd = all || is_named(flags.controllers, "etcd");
  if (flags.print) {
    if (with_rollout) context.out.write(rollout::definitions());
    if (with_etcd) context.out.write(etcd::definitions());
    return {};
  }
  const Client client = KEELSON_TRY(Client::from_environment(context.config));
  const auto report = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      context.out.write(fmt::format("customresourcedefinition/{} applied\n", name));
    }
  };
  if (with_rollout) report(KEELSON_TRY(rollout::install(client, context.stop)));
  if (all && KEELSON_TRY(etcd::kstone_is_installed(client, context.stop))) {
    context.err.write(
        "The etcd kinds were left out, since EtcdCluster is kstone's here. To take its clusters "
        "over,\nstop its operator and run `keelson install --controllers etcd`.\n");
    with_etcd = false;
  }
  if (with_etcd) report(KEELSON_TRY(etcd::install(client, context.stop)));
  return {};
}

struct RunFlags {
  ControllerNames controllers;
  etcd::Options etcd;
  bool no_leader_election = false;
  PartFlags part;
  Duration lease_duration = LeaderElectionOptions().lease_duration;
  std::string address;
};

LeaderElectionOptions election_of(const RunFlags& flags, Key lease) {
  return {.lease = std::move(lease),
          .lease_duration = flags.lease_duration,
          .renew_deadline = flags.lease_duration * 2 / 3,
          .retry_period = flags.lease_duration * 2 / 15};
}

// Those that were asked for must be installed. Otherwise it is all that are installed and allowed.
Result<ControllerNames> choose_controllers(const Context& context, const Client& client,
                                           const ControllerNames& asked, const ChosenPart& part) {
  if (is_named(asked, "rollout")) KEELSON_TRY(rollout::check_installed(client, context.stop));
  if (is_named(asked, "etcd")) KEELSON_TRY(etcd::check_installed(client, context.stop));
  if (!asked.empty()) return asked;

  const Result<> rollouts = rollout::check_installed(client, context.stop);
  if (!rollouts && !failed_with(rollouts, Code::not_found)) return fail(rollouts.error());
  const Result<> clusters = etcd::check_installed(client, context.stop).and_then([&] {
    return client
        .api(etcd::objects::clusters(), part.namespaces.empty() ? "" : part.namespaces.front())
        .list({.metadata_only = true}, context.stop)
        .map([](const List<>& /*listed*/) {});
  });
  if (clusters) return rollouts ? all_controllers() : ControllerNames{"etcd"};
  if (!failed_with(clusters, Code::not_found) && !failed_with(clusters, Code::forbidden)) {
    return fail(clusters.error());
  }
  KEELSON_TRY(rollouts);
  log::info("not running the etcd operator", {{"reason", clusters.error().message}});
  return ControllerNames{"rollout"};
}

Result<> run_controllers(const Context& context, const RunFlags& flags) {
  if (flags.lease_duration < std::chrono::seconds(1) ||
      flags.lease_duration > std::chrono::hours(1)) {
    return usage_error("--lease-duration must be from 1s to 1h");
  }
  if (std::min(flags.etcd.reconcile_interval, flags.etcd.status_interval) <
          std::chrono::milliseconds(100) ||
      std::max(flags.etcd.reconcile_interval, flags.etcd.status_interval) >
          std::chrono::hours(24)) {
    return usage_error("the --etcdcluster intervals must be from 100ms to 24h");
  }
  if (flags.etcd.workers < 1 || flags.etcd.workers > 256) {
    return usage_error("--concurrent-etcdcluster-syncs must be from 1 to 256");
  }

  const ChosenPart part = KEELSON_TRY(choose_part(context, flags.part));

  const std::jthread heap_keeper = keep_heap_small();
  const Client client = KEELSON_TRY(Client::from_environment(context.config));
  const auto chosen = KEELSON_TRY(choose_controllers(context, client, flags.controllers, part));
  ManagerOptions options{
      .namespaces = part.namespaces, .address = flags.address, .selector = part.selector};
  if (!flags.no_leader_election) options.leader_election = election_of(flags, part.lease);
  return run_standing_by_again(
      client, std::move(options),
      [&](Manager& manager) {
        if (is_named(chosen, "rollout")) rollout::add_controllers(manager);
        if (is_named(chosen, "etcd")) etcd::add_controllers(manager, flags.etcd);
      },
      context.stop);
}

}  // namespace

Subcommand install_command() {
  auto flags = std::make_shared<InstallFlags>();
  return {.name = "install",
          .summary = "Add or update Keelson's custom resource definitions",
          .flags = {{"--controllers", "Only the kinds of these", &flags->controllers,
                     all_controllers()},
                    {"--print", "Print the manifest instead of applying it", &flags->print}},
          .run = [flags](const Context& context) { return install_definitions(context, *flags); }};
}

Subcommand run_command() {
  auto flags = std::make_shared<RunFlags>();
  return {.name = "run",
          .summary = "Run the controllers until interrupted",
          .details =
              "Any number of processes may run: one leads, and the others stand by.\n\n"
              "They manage everything, or the part given with -n, --namespaces and -l. Each part\n"
              "has a lease of its own. Parts must not overlap, and together cover all:\n"
              "  keelson run -l team=search\n"
              "  keelson run -l 'team!=search'\n\n"
              "To run different controllers in different processes, give each set its own --lease.",
          .flags = {{"--controllers", "Which to run; by default all whose kinds are installed",
                     &flags->controllers, all_controllers()},
                    flags->part.namespaces_flag(),
                    flags->part.selector_flag(),
                    flags->part.lease_flag(),
                    {"--lease-duration", "How long a standby waits for a silent leader",
                     &flags->lease_duration},
                    {"--no-leader-election", "Lead at once, without a Lease",
                     &flags->no_leader_election},
                    {"--address", "Serve /healthz, /readyz and /metrics here, such as :8080",
                     &flags->address},
                    {"--etcd-job-image",
                     "Keelson's own image, for the Jobs that back up and restore etcd",
                     &flags->etcd.job_image},
                    {"--etcdcluster-reconcile-interval",
                     "How often an etcd cluster's Services and certificates are checked",
                     &flags->etcd.reconcile_interval},
                    {"--etcdcluster-status-reconcile-interval",
                     "How often a settled etcd cluster's members are asked how they are",
                     &flags->etcd.status_interval},
                    {"--concurrent-etcdcluster-syncs",
                     "How many etcd clusters are worked on at a time", &flags->etcd.workers}},
          .run = [flags](const Context& context) { return run_controllers(context, *flags); }};
}

}  // namespace keelson::cli
