#include <algorithm>
#include <memory>

#include <keelson/core/clock.h>
#include <keelson/core/text.h>

#include "../commands.h"
#include "printer.h"
#include "selection.h"
#include "session.h"

namespace keelson::cli {
namespace {

struct DeleteFlags {
  SelectionFlags which;
  bool all = false;
  int grace_period = -1;
  bool force = false;
  std::string cascade = "background";
  bool wait = true;
  Duration timeout{};
  bool ignore_not_found = false;
  std::string dry_run;
  std::string output;
};

struct Doomed {
  Scope scope;
  std::string uid;  // If it was found by a list, so that a successor of the same name is spared.
};

Result<DeleteOptions> delete_options(const DeleteFlags& flags) {
  DeleteOptions options{.propagation = Propagation::background,
                        .dry_run = dry_run_of(flags.dry_run) != DryRun::none};
  if (flags.cascade == "foreground") options.propagation = Propagation::foreground;
  if (flags.cascade == "orphan") options.propagation = Propagation::orphan;
  if (flags.force && flags.grace_period > 0) return usage_error("--force allows no grace period");
  // Zero frees a pod's name while its containers may still run, so that takes --force.
  if (flags.grace_period >= 0) options.grace_seconds = std::max(flags.grace_period, 1);
  if (flags.force) options.grace_seconds = 0;
  return options;
}

Result<> check_extent(const Selection& selection, bool all) {
  const bool named = selection.references.empty() || !selection.references[0].name.empty();
  const bool selected = !selection.labels.empty() || !selection.fields.empty();
  if (all && (named || selected)) return usage_error("--all goes with a kind alone");
  if (!all && !named && !selected) return usage_error("say which: names, a selector or --all");
  return {};
}

Result<> collect_doomed(const Backend& cluster, const Result<Scope>& scope,
                        std::vector<Doomed>& doomed) {
  if (!scope) return fail(scope.error());
  // One that is there now may go with its workload, which is then no error.
  const bool part = cluster.services_are_parts() && scope->resource.kind == "Service";
  if (!scope->name.empty() && !part) {
    doomed.push_back({*scope});
    return {};
  }
  return cluster.read(*scope, Form::row, [&](const Item& item) -> Result<> {
    doomed.push_back(
        {{item.resource, item.metadata("namespace"), item.metadata("name")}, item.metadata("uid")});
    return {};
  });
}

std::string deletion_line(const Scope& scope, const DeleteFlags& flags) {
  const std::string kind = printable(qualified_kind(scope.resource));
  if (flags.output == "name") return kind + "/" + printable(scope.name) + "\n";
  return kind + " " + quote(scope.name) + (flags.force ? " force deleted" : " deleted") +
         (scope.ns.empty() ? "" : " from " + printable(scope.ns) + " namespace") +
         dry_run_suffix(dry_run_of(flags.dry_run)) + "\n";
}

void wait_for_all(const Backend& cluster, const std::vector<Removed>& removed, Duration timeout,
                  Failures& failures) {
  const Clock& clock = Clock::system();
  const Instant deadline = clock.after(timeout > Duration::zero() ? timeout : Duration::max());
  for (const Removed& each : removed) {
    Result<> gone =
        cluster.wait_until_gone(each, std::max(deadline - clock.now(), Duration::zero()));
    if (gone) continue;
    gone.error().message += failed_with(gone, Code::timeout)
                                ? "; `keelson describe` shows the finalizers that may hold it"
                                : "; the deletion was accepted, and --wait=false skips the wait";
    if (!failures.add(gone.error())) return;
  }
}

Result<> run_delete(const Context& context, const DeleteFlags& flags) {
  DeleteOptions options = KEELSON_TRY(delete_options(flags));
  const Selection selection = KEELSON_TRY(flags.which.selection(context));
  KEELSON_TRY(check_extent(selection, flags.all));
  const auto backend = KEELSON_TRY(connect(context, flags.which.backend));
  const Backend& cluster = *backend;
  const auto scopes = KEELSON_TRY(cluster.resolve(selection));

  Failures failures(context);
  const auto carry_on = [&](const Error& error) {
    return (flags.ignore_not_found && error.code == Code::not_found) || failures.add(error);
  };
  std::vector<Doomed> doomed;
  for (const Result<Scope>& scope : scopes) {
    const Result<> found = collect_doomed(cluster, scope, doomed);
    if (!found && !carry_on(found.error())) return failures.result();
  }
  if (doomed.empty() && !failures.any() && !flags.ignore_not_found)
    say_none_found(context, "resources", {});
  if (cluster.services_are_parts()) {
    // Else a workload would be restarted without its Service or Config, only to be deleted.
    std::ranges::stable_sort(doomed, {}, [](const Doomed& each) {
      const std::string& kind = each.scope.resource.kind;
      return std::pair(kind == "ConfigMap", kind == "Service");
    });
  }
  // Objects go before the CRDs and namespaces that would take them along.
  std::ranges::stable_partition(doomed, [](const Doomed& each) {
    const std::string resource = each.scope.resource.name();
    return resource != "namespaces" && resource != "customresourcedefinitions.apiextensions.k8s.io";
  });

  std::vector<Removed> removed;
  for (const auto& [scope, uid] : doomed) {
    options.uid = uid;
    auto result = dry_run_of(flags.dry_run) == DryRun::client ? Removed{scope}
                                                              : cluster.remove(scope, options);
    if (result) {
      KEELSON_TRY(write_checked(context.out, deletion_line(scope, flags)));
      removed.push_back(*std::move(result));
      continue;
    }
    if (failed_with(result, Code::not_found) && !uid.empty() && cluster.services_are_parts() &&
        scope.resource.kind == "Service") {
      KEELSON_TRY(write_checked(context.out, deletion_line(scope, flags)));
    }
    const bool went_meanwhile =
        !uid.empty() && (failed_with(result, Code::not_found) ||
                         result.error().message.find("UID in precondition") != std::string::npos);
    if (!went_meanwhile && !carry_on(result.error())) return failures.result();
  }
  if (flags.wait) wait_for_all(cluster, removed, flags.timeout, failures);
  return failures.result();
}

}  // namespace

Subcommand delete_command() {
  auto flags = std::make_shared<DeleteFlags>();
  Subcommand command{
      .name = "delete",
      .summary = "Delete objects by name, selector or file",
      .details =
          "Examples:\n"
          "  keelson delete pod web-0 web-1\n"
          "  keelson delete deploy,svc -l app=web\n"
          "  keelson delete -f app.yaml --ignore-not-found",
      .flags = {{"--all", "All objects of the kind", &flags->all},
                {"--grace-period", "Seconds to stop in. -1 is the object's own",
                 &flags->grace_period},
                {"--force", "Remove a pod at once, though it may still be running", &flags->force},
                {"--cascade",
                 "What happens to dependents",
                 &flags->cascade,
                 {"background", "foreground", "orphan"}},
                {"--wait", "Wait until they are gone, unless you say --wait=false", &flags->wait},
                {"--timeout", "Stop waiting after this long. 0 is never", &flags->timeout},
                {"--ignore-not-found", "A missing object is no error", &flags->ignore_not_found},
                dry_run_flag(&flags->dry_run),
                {"-o,--output", "Print only names", &flags->output, {"name"}}},
      .run = [flags](const Context& context) { return run_delete(context, *flags); }};
  flags->which.declare(command);
  return command;
}

}  // namespace keelson::cli
