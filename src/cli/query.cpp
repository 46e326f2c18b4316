#include <algorithm>
#include <memory>
#include <set>

#include <keelson/core/text.h>

#include "../sync/serve/freshness.h"
#include "../sync/serve/images.h"
#include "../sync/serve/owners.h"
#include "commands.h"
#include "default_store.h"
#include "kube/selection.h"
#include "query_history.h"
#include "query_output.h"
#include "sync.h"

namespace keelson::cli {
namespace {

namespace serve = sync::serve;

// With more clusters than this, the fresh ones are summed up in one line.
constexpr std::size_t clusters_named_singly = 5;

struct QueryFlags {
  serve::Words words;
  std::string from = default_store();
  serve::Words clusters;
  serve::Words name_parts;
  std::string labels;
  std::string fields;
  std::string owner;
  std::string image;
  std::string at;
  std::string since;
  bool all_namespaces = false;
  bool history = false;
  int limit = 0;
  QueryOutput::Options output;
};

struct KindAndNames {
  sync::Kind kind;
  serve::Words names;
};

// What holds for every kind.
Result<sync::Query> read_query_flags(const Context& context, const QueryFlags& flags, Time now) {
  if (!context.config.context.empty() || !context.config.server.empty()) {
    return fail(Code::invalid, "a query reads a store; choose with --from and --cluster");
  }
  sync::Query query{.filter = {.name_parts = flags.name_parts}};
  if (!flags.all_namespaces) query.filter.namespaces = serve::comma_separated(context.config.ns);
  query.filter.labels = KEELSON_TRY(Selector::parse(flags.labels));
  KEELSON_TRY(serve::add_field_selector(query.filter, flags.fields));
  serve::presift_image(query.filter, flags.image);
  if (!flags.at.empty()) query.at = KEELSON_TRY(serve::parse_moment(flags.at, now));
  if (query.at > now) return fail(Code::invalid, format_time(*query.at) + " is in the future");
  if (!flags.owner.empty() && split(flags.owner, '/').size() != 2) {
    return fail(Code::invalid, "--owner takes KIND/NAME, such as deploy/web");
  }
  if (flags.limit < 0) return fail(Code::invalid, "--limit must not be negative");
  if (!flags.history && !flags.since.empty()) return fail(Code::invalid, "--since needs --history");
  if (flags.limit > 0 && !flags.output.sort_by.empty()) {
    return fail(Code::invalid, "--limit would cut before --sort-by sorts; pipe into head");
  }
  if (flags.history &&
      (flags.limit > 0 || !flags.output.sort_by.empty() ||
       !serve::has_word({"table", "wide", "json", "yaml"}, flags.output.print.format))) {
    return fail(Code::invalid,
                "--history takes -o wide, json or yaml, and no --limit or --sort-by");
  }
  return query;
}

Result<std::vector<KindAndNames>> resolve_wanted(const serve::View& view,
                                                 const std::vector<Selection::Reference>& all) {
  std::vector<KindAndNames> wanted;
  for (const Selection::Reference& reference : all) {
    for (const sync::Kind& kind : KEELSON_TRY(view.resolve(reference.kind))) {
      auto entry = std::ranges::find(wanted, kind, &KindAndNames::kind);
      if (entry == wanted.end()) entry = wanted.insert(entry, {kind});
      if (!reference.name.empty()) entry->names.push_back(reference.name);
    }
  }
  return wanted;
}

Result<sync::Query> query_for(const serve::View& view, sync::Query query,
                              const KindAndNames& wanted, const std::string& owner) {
  query.filter.kinds = {wanted.kind.resource.name()};
  if (!wanted.kind.resource.namespaced) query.filter.namespaces.clear();
  serve::intersect(query.filter, &sync::Filter::names, wanted.names);
  if (!owner.empty()) KEELSON_TRY(serve::keep_descendants(view, query, owner));
  return query;
}

// Returns the names that it found.
Result<std::set<std::string>> print_matches(const serve::View& view, sync::Query query,
                                            const QueryFlags& flags, QueryOutput& output) {
  std::set<std::string> found;
  const auto full = [&] { return flags.limit > 0 && std::cmp_equal(output.count(), flags.limit); };
  while (!full()) {
    const sync::Page page = KEELSON_TRY(view.find(query));
    for (const sync::Record& record : page.records) {
      Json object = view.object_of(record);
      if (full() || (!flags.image.empty() && !serve::runs_image(object, flags.image))) continue;
      if (!query.filter.names.empty()) found.insert(record.key.name);
      KEELSON_TRY(output.add(record.cluster, std::move(object)));
    }
    if (page.next.empty()) break;
    query.after = page.next;
  }
  return found;
}

void say_how_fresh(const Terminal& err, const serve::View& view, const serve::Words& kinds,
                   Time now) {
  const auto all = serve::freshness_of(view.catalog(), kinds, now);
  const serve::Freshness* oldest = nullptr;
  std::size_t fresh = 0;
  serve::Words parts;
  for (const serve::Freshness& one : all) {
    if (one.stale) {
      err.write(err.paint(Style::yellow, "warning:") + " the copy of " +
                printable(one.cluster + " is " + one.text) + "\n");
    } else if (all.size() <= clusters_named_singly || !one.mirrored) {
      parts.push_back(one.cluster + " " + one.text);
    } else if (++fresh == 1 || one.current < oldest->current) {
      oldest = &one;
    }
  }
  if (oldest != nullptr) {
    parts.insert(parts.begin(), std::to_string(fresh) + " clusters " + oldest->text + " or later");
  }
  if (parts.empty()) return;
  err.write(err.paint(Style::dim, printable("Data: " + serve::joined(parts, ", ") + ".")) + "\n");
}

Result<> say_when(const Terminal& err, const serve::View& view, const serve::Words& kinds,
                  Time at) {
  for (const std::string& doubt : KEELSON_TRY(serve::doubts_at(view, kinds, at))) {
    err.write(err.paint(Style::yellow, "warning:") + " " + printable(doubt) + "\n");
  }
  err.write(err.paint(Style::dim, "Data: as of " + format_time(at) + ".") + "\n");
  return {};
}

Result<> run_query(const Context& context, const QueryFlags& flags) {
  const Time now = Clock::system().wall();
  KEELSON_TRY(check_store_flag(flags.from));
  const auto references = KEELSON_TRY(parse_references(flags.words));
  const auto common = read_query_flags(context, flags, now);
  if (!common) return usage_error(common.error().text());
  std::optional<Time> since;
  if (!flags.since.empty()) {
    const auto moment = serve::parse_moment(flags.since, now);
    if (!moment) return usage_error(moment.error().text());
    since = *moment;
  }
  QueryOutput::Options options = flags.output;
  options.show_images = !flags.image.empty();
  KEELSON_TRY(QueryOutput::create(context.out, options));  // Wrong usage comes before the store.

  const auto reader = KEELSON_TRY(sync::open_reader(KEELSON_TRY(store_url(flags.from))));
  serve::View view = KEELSON_TRY(serve::View::open(*reader, {}, context.stop));
  KEELSON_TRY(view.narrow(flags.clusters));
  const auto wanted = KEELSON_TRY(resolve_wanted(view, references));
  options.print.show_kind = wanted.size() > 1;
  QueryOutput output = KEELSON_TRY(QueryOutput::create(context.out, options));

  serve::Words kinds;
  serve::Words missing;
  std::size_t changes = 0;
  for (const KindAndNames& one : wanted) {
    kinds.push_back(one.kind.resource.name());
    const sync::Query query = KEELSON_TRY(query_for(view, *common, one, flags.owner));
    if (flags.history) {
      changes += KEELSON_TRY(print_object_history(
          context.out, view, {.filter = query.filter, .since = since, .until = query.at},
          flags.image, options.print.format));
      continue;
    }
    KEELSON_TRY(output.begin(one.kind, query.at.value_or(now)));
    const auto found = KEELSON_TRY(print_matches(view, query, flags, output));
    for (const std::string& name : one.names) {
      if (!found.contains(name) && flags.limit == 0)
        missing.push_back(kinds.back() + " " + quote(name));
    }
  }
  if (!flags.history && (output.count() > 0 || missing.empty())) KEELSON_TRY(output.finish());

  if (flags.history && changes == 0) context.err.write("No changes found.\n");
  if (!flags.history && output.count() == 0 && missing.empty()) {
    context.err.write("No resources found.\n");
  }
  if (const auto kept = view.catalog().history_from; flags.history && kept && since < kept) {
    context.err.write("History is kept from " + format_time(*kept) + ".\n");
  }
  if (common->at) {
    KEELSON_TRY(say_when(context.err, view, kinds, *common->at));
  } else {
    say_how_fresh(context.err, view, kinds, now);
  }
  if (missing.empty()) return {};
  return fail(Code::not_found,
              serve::joined(missing, ", ") + " not found; --history also shows what was deleted");
}

}  // namespace

Subcommand query_command() {
  auto flags = std::make_shared<QueryFlags>();
  PrintOptions& print = flags->output.print;
  return {
      .name = "query",
      .summary = "Search a mirror, across clusters and back in time",
      .details =
          "It searches every cluster and namespace unless told otherwise; -n takes several.\n"
          "A TIME is like 2024-05-06T07:08:09Z, or 90m or 2d for that long ago.\n\n"
          "Examples:\n"
          "  keelson query pods --image nginx:1.27\n"
          "  keelson query pods --owner deploy/web --cluster prod -n shop\n"
          "  keelson query deploy web --at 2h -o yaml\n"
          "  keelson query deploy web --history --since 1d",
      .arguments = {{"OBJECTS", "KIND[,KIND...] [NAME...], or KIND/NAME...", &flags->words}},
      .flags = {{"--from", "The store: sqlite:FILE or postgres://...", &flags->from},
                {"--cluster", "Only these clusters", &flags->clusters},
                {"-A,--all-namespaces", "In every namespace, as it is without -n",
                 &flags->all_namespaces},
                {"--name", "Only names that contain this", &flags->name_parts},
                {"-l,--selector", "A label selector, such as app=web,tier!=db", &flags->labels},
                {"--field-selector", "On any field, such as status.phase!=Running", &flags->fields},
                {"--owner", "Only what descends from KIND/NAME", &flags->owner},
                {"--image", "Only what runs this image; registry and tag are optional",
                 &flags->image},
                {"--at", "As things were at this TIME", &flags->at},
                {"--history", "Show each change as a diff, deleted objects too", &flags->history},
                {"--since", "With --history, only from this TIME", &flags->since},
                {"-o,--output", "table, wide, json, yaml, name, custom-columns=... or jsonpath=...",
                 &print.format},
                {"--sort-by", "A path, such as .metadata.creationTimestamp",
                 &flags->output.sort_by},
                {"--limit", "Stop after this many objects", &flags->limit},
                {"--no-headers", "Leave out a table's headings", &print.no_headers},
                {"--show-labels", "Add a column of labels", &print.show_labels},
                {"--show-managed-fields", "Keep managedFields in JSON and YAML",
                 &print.show_managed_fields}},
      .run = [flags](const Context& context) { return run_query(context, *flags); }};
}

}  // namespace keelson::cli
