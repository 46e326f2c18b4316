#include <algorithm>
#include <map>
#include <memory>

#include <keelson/core/clock.h>
#include <keelson/core/text.h>

#include "../commands.h"
#include "event_rows.h"
#include "printer.h"
#include "selection.h"
#include "session.h"

namespace keelson::cli {
namespace {

struct EventsFlags {
  std::string about;
  std::vector<std::string> types;
  PrintOptions print;
  bool watch = false;
  BackendFlags backend;
};

Result<> run_events(const Context& context, const EventsFlags& flags) {
  Selection selection{.all_namespaces = flags.print.show_namespace};
  if (!flags.about.empty()) {
    if (flags.about.find('/') == std::string::npos) return usage_error("--for takes KIND/NAME");
    selection.references =
        KEELSON_TRY(parse_references({flags.about}, !flags.backend.is_kubernetes()));
  }
  for (const std::string& type : flags.types) {
    if (to_lower(type) != "normal" && to_lower(type) != "warning") {
      return usage_error("--types takes Normal and Warning, not " + quote(type));
    }
  }
  const auto backend = KEELSON_TRY(connect(context, flags.backend));
  const Backend& cluster = *backend;
  const Scope scope = KEELSON_TRY(cluster.events_scope(selection));

  PrintOptions options = flags.print;
  options.as_list = !flags.watch;
  Printer printer(context.out, options);
  std::multimap<Time, Item> waiting;
  bool listed = false;
  const auto release = [&]() -> Result<> {
    listed = true;
    for (auto& [time, item] : std::exchange(waiting, {}))
      KEELSON_TRY(printer.print(std::move(item)));
    return printer.flush();
  };
  const auto each = [&](Item item) -> Result<> {
    const EventRow row = KEELSON_TRY(EventRow::of(item.object, Clock::system().wall()));
    const bool wanted =
        flags.types.empty() || std::ranges::count(flags.types, to_lower(row.type), to_lower) > 0;
    // That an event has expired is no news.
    if (!wanted || item.change == "DELETED") return {};
    item.cells = {{"Last seen", row.age}, {"Type", row.type},           {"Reason", row.reason},
                  {"Object", row.object}, {"Source", row.source, true}, {"Message", row.message}};
    if (options.tabular())
      item.object =
          Json::object({{"metadata", Json::object({{"namespace", item.metadata("namespace")}})}});
    waiting.emplace(row.last_seen, std::move(item));
    return listed ? release() : Result<>();
  };
  if (flags.watch) return until_interrupted(cluster.watch(scope, Form::object, each, release));
  KEELSON_TRY(cluster.read(scope, Form::object, each));
  KEELSON_TRY(release());
  if (printer.count() == 0 && options.tabular()) say_none_found(context, "events", scope.ns);
  return printer.finish();
}

}  // namespace

Subcommand events_command() {
  auto flags = std::make_shared<EventsFlags>();
  PrintOptions& print = flags->print;
  Subcommand command{
      .name = "events",
      .summary = "List or watch events, oldest first",
      .flags =
          {{"--for", "Only those about KIND/NAME", &flags->about},
           {"--types", "Only these types: Normal, Warning", &flags->types},
           {"-A,--all-namespaces", "In every namespace", &print.show_namespace},
           {"-w,--watch", "Then show new ones, until interrupted", &flags->watch},
           {"-o,--output", "The format", &print.format, {"table", "wide", "json", "yaml", "name"}},
           {"--no-headers", "Leave out the headings", &print.no_headers}},
      .run = [flags](const Context& context) { return run_events(context, *flags); }};
  flags->backend.declare(command);
  return command;
}

}  // namespace keelson::cli
