#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include <keelson/core/clock.h>
#include <keelson/core/text.h>
#include <keelson/rollout/controller.h>
#include <keelson/rollout/history.h>

#include "commands.h"
#include "progress_display.h"
#include "table.h"

namespace keelson::cli {
namespace {

using RolloutAction =
    std::function<Result<>(const Context&, const Client&, const rollout::Target&)>;

// A command that takes one KIND/NAME, or KIND NAME as kubectl also does.
Subcommand on_target(Subcommand command, RolloutAction action) {
  auto first = std::make_shared<std::string>();
  auto name = std::make_shared<std::string>();
  command.arguments = {{"KIND/NAME", "shardgroup/NAME or rollingset/NAME", first.get()},
                       {"NAME", "The name, if a space stands for the slash", name.get(), false}};
  command.run = [first, name, action = std::move(action)](const Context& context) -> Result<> {
    auto target = rollout::Target::parse(name->empty() ? *first : *first + "/" + *name, "");
    if (!target) return usage_error(target.error().text());
    const Client client = KEELSON_TRY(Client::from_environment(context.config));
    target->key.ns = client.config().ns;
    Result<> done = action(context, client, *target);
    if (failed_with(done, Code::not_found)) {
      KEELSON_TRY(rollout::check_installed(client, context.stop));
    }
    return done;
  };
  return command;
}

Subcommand rollout_status_command() {
  auto options = std::make_shared<FollowOptions>();
  return on_target(
      {.name = "status",
       .summary = "Watch a rollout until it is done",
       .details =
           "The exit status is 0 once the rollout is complete or at its canary's share, and\n"
           "1 if it has stopped for good or the timeout has passed.",
       .flags = {{"--timeout", "Give up after this long, such as 10m. 0 is never",
                  &options->timeout},
                 {"--once", "Show the state now, and don't wait", &options->once}}},
      [options](const Context& context, const Client& client, const rollout::Target& target) {
        return follow_rollout(context, client, target, *options);
      });
}

Subcommand rollout_pause_command(bool paused) {
  return on_target(
      {.name = paused ? "pause" : "resume",
       .summary = paused ? "Stop rolling and scaling; lost replicas are still replaced"
                         : "Carry on after a pause"},
      [paused](const Context& context, const Client& client,
               const rollout::Target& target) -> Result<> {
        const bool changed = KEELSON_TRY(rollout::set_paused(client, target, paused, context.stop));
        const std::string_view unchanged = paused ? "is already paused" : "is not paused";
        const std::string_view done = paused ? "paused" : "resumed";
        context.out.write(fmt::format("{} {}\n", target.text(), changed ? done : unchanged));
        return {};
      });
}

Subcommand rollout_undo_command() {
  auto revision = std::make_shared<int>(0);
  return on_target({.name = "undo",
                    .summary = "Put earlier templates back into the spec",
                    .flags = {{"--to-revision", "A number from `history`. 0 is the one before",
                               revision.get()}}},
                   [revision](const Context& context, const Client& client,
                              const rollout::Target& target) -> Result<> {
                     if (*revision < 0) return usage_error("--to-revision can't be negative");
                     const auto undone =
                         KEELSON_TRY(rollout::undo(client, target, *revision, context.stop));
                     context.out.write(fmt::format(
                         "{} {} revision {}\n", target.text(),
                         undone.changed ? "rolled back to" : "is already at", undone.revision));
                     for (const std::string& note : undone.notes) {
                       context.err.write(fmt::format("Note: {}.\n", printable(note)));
                     }
                     return {};
                   });
}

Subcommand rollout_history_command() {
  return on_target(
      {.name = "history", .summary = "List the last ten versions"},
      [](const Context& context, const Client& client, const rollout::Target& target) -> Result<> {
        const auto revisions = KEELSON_TRY(rollout::history(client, target, context.stop));
        if (revisions.empty()) {
          context.err.write("No revisions yet: `keelson run` has accepted no spec of it.\n");
          return {};
        }
        std::vector<std::vector<std::string>> rows{
            {"REVISION", "VERSION", "CREATED", "IMAGES", "CHANGE-CAUSE"}};
        for (const rollout::Revision& each : revisions) {
          rows.push_back({fmt::format("{}{}", each.number, each.current ? " (current)" : ""),
                          each.version, format_time(each.created),
                          fmt::format("{}", fmt::join(each.images, ",")),
                          each.cause.empty() ? "<none>" : each.cause});
        }
        // The versions of a data rollout differ in nothing else.
        if (!std::ranges::all_of(revisions, [](auto& each) { return each.signatures.empty(); })) {
          rows[0].insert(rows[0].end() - 1, "SIGNATURES");
          for (std::size_t index = 0; index < revisions.size(); ++index) {
            const auto& signatures = revisions[index].signatures;
            rows[index + 1].insert(
                rows[index + 1].end() - 1,
                signatures.empty() ? "<none>" : fmt::format("{}", fmt::join(signatures, ",")));
          }
        }
        context.out.write(format_table(std::move(rows)));
        return {};
      });
}

}  // namespace

Subcommand rollout_command() {
  return {.name = "rollout",
          .summary = "Plan, watch, pause and undo rollouts",
          .subcommands = {rollout_plan_command(), rollout_status_command(),
                          rollout_pause_command(true), rollout_pause_command(false),
                          rollout_undo_command(), rollout_history_command()}};
}

}  // namespace keelson::cli
