#include <algorithm>
#include <memory>

#include <keelson/core/clock.h>

#include "../commands.h"
#include "description.h"
#include "printer.h"
#include "selection.h"
#include "session.h"

namespace keelson::cli {
namespace {

using Scopes = std::vector<Result<Scope>>;

struct GetFlags {
  SelectionFlags which;
  PrintOptions print;
  bool watch = false;
  bool watch_only = false;
  bool ignore_not_found = false;
};

void read_each(const Backend& cluster, const Scopes& scopes, Form form, bool ignore_not_found,
               const EachItem& each, Failures& failures) {
  for (const Result<Scope>& scope : scopes) {
    const Result<> read = scope ? cluster.read(*scope, form, each) : fail(scope.error());
    if (read || (ignore_not_found && failed_with(read, Code::not_found))) continue;
    if (!failures.add(read.error())) return;
  }
}

// Empty unless some were sought in one.
std::string namespace_of(const Scopes& scopes) {
  for (const Result<Scope>& scope : scopes) {
    if (scope && !scope->ns.empty()) return scope->ns;
  }
  return {};
}

Result<> watch_scope(const Backend& cluster, const Scope& scope, Form form, const GetFlags& flags,
                     Printer& printer) {
  if (!scope.name.empty() && !flags.ignore_not_found) {
    KEELSON_TRY(cluster.read(scope, form, [](const Item&) { return Result<>(); }));
  }
  bool listed = false;
  const auto each = [&](Item item) -> Result<> {
    if (listed || !flags.watch_only) KEELSON_TRY(printer.print(std::move(item)));
    return listed ? printer.flush() : Result<>();
  };
  return until_interrupted(cluster.watch(scope, form, each, [&] {
    listed = true;
    return printer.flush();
  }));
}

Result<> run_get(const Context& context, const GetFlags& flags) {
  const bool watch = flags.watch || flags.watch_only;
  if (flags.print.show_changes && !watch) return usage_error("--output-watch-events needs --watch");
  const Selection selection = KEELSON_TRY(flags.which.selection(context));
  const auto backend = KEELSON_TRY(connect(context, flags.which.backend));
  const Backend& cluster = *backend;
  const Scopes scopes = KEELSON_TRY(cluster.resolve(selection));

  PrintOptions options = flags.print;
  options.show_namespace = selection.all_namespaces;
  options.show_kind = std::ranges::any_of(scopes, [&](const Result<Scope>& scope) {
    return scope && (!scopes[0] || scope->resource != scopes[0]->resource);
  });
  options.as_list = !watch && (scopes.size() > 1 || (scopes[0] && scopes[0]->name.empty()));
  // A row is all that `-o name` needs too, and far smaller.
  const Form form = options.tabular() || options.format == "name" ? Form::row : Form::object;
  Printer printer(context.out, options);
  if (watch) {
    if (scopes.size() > 1) return usage_error("--watch follows one kind or one object");
    return watch_scope(cluster, KEELSON_TRY(scopes[0]), form, flags, printer);
  }

  Failures failures(context);
  read_each(
      cluster, scopes, form, flags.ignore_not_found,
      [&](Item item) { return printer.print(std::move(item)); }, failures);
  if (printer.count() == 0 && (failures.any() || flags.ignore_not_found)) return failures.result();
  KEELSON_TRY(printer.finish());
  if (printer.count() == 0 && options.tabular()) {
    say_none_found(context, "resources", namespace_of(scopes));
  }
  return failures.result();
}

Result<> run_describe(const Context& context, const SelectionFlags& which) {
  const Selection selection = KEELSON_TRY(which.selection(context));
  const auto backend = KEELSON_TRY(connect(context, which.backend));
  const Backend& cluster = *backend;
  const Scopes scopes = KEELSON_TRY(cluster.resolve(selection));
  Failures failures(context);
  bool any = false;
  const auto each = [&](const Item& item) -> Result<> {
    const auto events = cluster.events_about(item);
    if (failed_with(events, Code::cancelled)) return fail(events.error());
    const std::string gap = std::exchange(any, true) ? "\n\n" : "";
    const std::string usage =
        item.resource.name() == "nodes" ? format_node_usage(cluster.node_detail(item)) : "";
    return write_checked(context.out,
                         gap + format_description(item, events, Clock::system().wall()) + usage);
  };
  read_each(cluster, scopes, Form::object, false, each, failures);
  if (!any && !failures.any()) say_none_found(context, "resources", namespace_of(scopes));
  return failures.result();
}

}  // namespace

Subcommand get_command() {
  auto flags = std::make_shared<GetFlags>();
  PrintOptions& print = flags->print;
  Subcommand command{
      .name = "get",
      .summary = "List or watch objects of any kind",
      .details =
          "Examples:\n"
          "  keelson get pods -l app=web -o wide\n"
          "  keelson get deploy,svc -A\n"
          "  keelson get pod/web-0 -o yaml --watch",
      .flags =
          {{"-o,--output", "The format", &print.format, {"table", "wide", "json", "yaml", "name"}},
           {"-w,--watch", "Then show each change, until interrupted", &flags->watch},
           {"--watch-only", "Show only the changes", &flags->watch_only},
           {"--output-watch-events", "Say what sort each change is", &print.show_changes},
           {"--no-headers", "Leave out a table's headings", &print.no_headers},
           {"--show-labels", "Add a column of labels", &print.show_labels},
           {"--show-managed-fields", "Keep managedFields in JSON and YAML",
            &print.show_managed_fields},
           {"--ignore-not-found", "A missing object is no error", &flags->ignore_not_found}},
      .run = [flags](const Context& context) { return run_get(context, *flags); }};
  flags->which.declare(command);
  return command;
}

Subcommand describe_command() {
  auto which = std::make_shared<SelectionFlags>();
  Subcommand command{
      .name = "describe",
      .summary = "Show objects in detail, with their events",
      .details = "Of a Secret's values it shows only the sizes.",
      .run = [which](const Context& context) { return run_describe(context, *which); }};
  which->declare(command);
  return command;
}

}  // namespace keelson::cli
