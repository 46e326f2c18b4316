#include <algorithm>

#include <keelson/client/discovery.h>
#include <keelson/core/text.h>
#include <keelson/sync/bcs.h>

#include "default_store.h"
#include "sync.h"
#include "table.h"

namespace keelson::cli {
namespace {

// A writer reports every second.
constexpr std::chrono::seconds longest_silence{15};

struct MirrorFlags {
  std::string& url;
  std::string output = "table";
  std::string cluster;
  std::vector<std::string> words;

  Flag store_flag() { return {"--to,--from", "The store", &url}; }
  [[nodiscard]] bool is_bcs() const { return store_url(url).value_or("").starts_with("bcs+"); }
};

Result<std::unique_ptr<sync::Reader>> mirror_reader(const MirrorFlags& flags) {
  return sync::open_reader(KEELSON_TRY(store_url(flags.url)));
}

Result<sync::Catalog> catalog_of(const MirrorFlags& flags, const std::vector<std::string>& ids) {
  sync::Catalog catalog = KEELSON_TRY(KEELSON_TRY(mirror_reader(flags))->catalog());
  for (const std::string& id : ids) {
    if (std::ranges::count(catalog.clusters, id, &sync::ClusterStatus::id) == 0) {
      return fail(Code::not_found, "the store has no cluster " + quote(id));
    }
  }
  std::erase_if(catalog.clusters, [&](const sync::ClusterStatus& cluster) {
    return !ids.empty() && std::ranges::count(ids, cluster.id) == 0;
  });
  return catalog;
}

Json seconds_since(const std::optional<Time>& time, Time now) {
  if (!time) return {};
  return static_cast<double>(std::max<Duration>(now - *time, {}) / std::chrono::milliseconds(1)) /
         1000;
}

Json cluster_status(const sync::ClusterStatus& cluster, const std::vector<sync::Gap>& gaps,
                    Time now) {
  // A writer that was killed couldn't say so.
  const bool silent = cluster.state != "stopped" && now - cluster.reported > longest_silence;
  Json status =
      Json::object({{"id", cluster.id},
                    {"state", silent ? "silent" : cluster.state},
                    {"message", silent ? "no report for " + format_duration(now - cluster.reported)
                                       : cluster.message},
                    {"writer", cluster.writer},
                    {"epoch", cluster.epoch},
                    {"reported", format_time(cluster.reported)},
                    {"kinds", Json::array()}});
  std::optional<Time> oldest;
  std::int64_t objects = 0;
  for (const sync::KindStatus& kind : cluster.kinds) {
    const sync::Progress& progress = kind.progress;
    const std::string name = kind.kind.resource.name();
    const bool removed = progress.state == "removed";
    const bool dropped = progress.state == "stopped" && cluster.state != "stopped";
    objects += kind.objects;
    if (progress.current && !removed && !dropped) {
      oldest = std::min(oldest.value_or(Time::max()), *progress.current);
    }
    const auto of_kind = [&](const sync::Gap& gap) {
      return gap.cluster == cluster.id && gap.kind == name;
    };
    status["kinds"].push_back(
        Json::object({{"name", name},
                      {"state", silent && !removed ? "silent" : progress.state},
                      {"message", progress.message},
                      {"objects", kind.objects},
                      {"pending", progress.pending},
                      {"lagSeconds", removed ? Json() : seconds_since(progress.current, now)},
                      {"listed", kind.listed ? Json(format_time(*kind.listed)) : Json()},
                      {"gaps", std::ranges::count_if(gaps, of_kind)}}));
  }
  status["objects"] = objects;
  status["lagSeconds"] = seconds_since(oldest, now);
  return status;
}

std::string status_tables(const Json& clusters) {
  const auto text = [](const Json& value) {
    return value.is_string() ? std::string(value.string_or()) : value.dump();
  };
  const auto lag = [](const Json& row) -> std::string {
    if (row["lagSeconds"].is_null()) return "-";
    const std::chrono::duration<double> seconds(row["lagSeconds"].double_or());
    return format_duration(std::chrono::round<std::chrono::milliseconds>(seconds));
  };
  std::vector<std::vector<std::string>> top{
      {"CLUSTER", "STATE", "OBJECTS", "LAG", "WRITER", "MESSAGE"}};
  std::vector<std::vector<std::string>> kinds{
      {"CLUSTER", "KIND", "STATE", "OBJECTS", "LAG", "PENDING", "GAPS", "MESSAGE"}};
  for (const Json& cluster : clusters.items()) {
    top.push_back({text(cluster["id"]), text(cluster["state"]), text(cluster["objects"]),
                   lag(cluster), text(cluster["writer"]), text(cluster["message"])});
    for (const Json& kind : cluster["kinds"].items()) {
      kinds.push_back({text(cluster["id"]), text(kind["name"]), text(kind["state"]),
                       text(kind["objects"]), lag(kind), text(kind["pending"]), text(kind["gaps"]),
                       text(kind["message"])});
    }
  }
  return format_table(top) + (kinds.size() > 1 ? "\n" + format_table(kinds) : "");
}

Result<> show_sync_status(const Context& context, const MirrorFlags& flags) {
  KEELSON_TRY(check_store_flag(flags.url));
  if (flags.is_bcs()) {
    return fail(Code::invalid, "BCS storage keeps no status; see the metrics of `sync --address`");
  }
  const sync::Catalog catalog = KEELSON_TRY(catalog_of(flags, flags.words));
  const auto gaps = KEELSON_TRY(KEELSON_TRY(mirror_reader(flags))->gaps({}));
  Json clusters = Json::array();
  for (const sync::ClusterStatus& cluster : catalog.clusters) {
    clusters.push_back(cluster_status(cluster, gaps, Clock::system().wall()));
  }
  if (flags.output == "json") {
    const Json all =
        Json::object({{"clusters", clusters}, {"historyBytes", catalog.history_bytes}});
    context.out.write(all.pretty() + "\n");
  } else if (clusters.empty()) {
    context.err.write("The store has no clusters.\n");
  } else {
    context.out.write(status_tables(clusters));
  }
  return {};
}

Result<std::unique_ptr<sync::Store>> existing_store(const MirrorFlags& flags) {
  sync::register_bcs_store();
  return sync::open_store(KEELSON_TRY(store_url(flags.url)), {.create = false});
}

Result<> ask_for_recheck(const Context& context, const MirrorFlags& flags) {
  KEELSON_TRY(check_store_flag(flags.url));
  std::vector<std::string> kinds = flags.words;
  if (!flags.is_bcs()) {
    const sync::Catalog catalog = KEELSON_TRY(catalog_of(flags, {flags.cluster}));
    Discovery stored;
    for (const sync::KindStatus& each : catalog.clusters.front().kinds) {
      stored.resources.push_back({each.kind.resource, each.kind.singular, each.kind.short_names});
    }
    for (std::string& kind : kinds) {
      const Result<Resource> found = stored.find(kind);
      if (!found) return fail(Code::not_found, flags.cluster + " has no kind " + quote(kind));
      kind = found->name();
    }
  }
  const auto store = KEELSON_TRY(existing_store(flags));
  if (kinds.empty()) kinds.emplace_back();
  for (const std::string& kind : kinds) {
    KEELSON_TRY(store->request_recheck(flags.cluster, kind));
    context.out.write(printable(flags.cluster + ": the writer will re-check " +
                                (kind.empty() ? "every kind" : kind)) +
                      "\n");
  }
  return {};
}

}  // namespace

Subcommand sync_status_command(std::string& url) {
  auto flags = std::make_shared<MirrorFlags>(MirrorFlags{url});
  return {.name = "status",
          .summary = "Show the state and lag of each cluster and kind",
          .arguments = {{"CLUSTER", "Only these", &flags->words, false}},
          .flags = {flags->store_flag(),
                    {"-o,--output", "The format", &flags->output, {"table", "json"}}},
          .run = [flags](const Context& context) { return show_sync_status(context, *flags); }};
}

Subcommand sync_recheck_command(std::string& url) {
  auto flags = std::make_shared<MirrorFlags>(MirrorFlags{url});
  return {.name = "recheck",
          .summary = "Have a cluster's writer compare the store with it, and repair what differs",
          .arguments = {{"CLUSTER", "Its ID", &flags->cluster},
                        {"KIND", "Only these", &flags->words, false}},
          .flags = {flags->store_flag()},
          .run = [flags](const Context& context) { return ask_for_recheck(context, *flags); }};
}

Subcommand sync_remove_command(std::string& url) {
  auto flags = std::make_shared<MirrorFlags>(MirrorFlags{url});
  return {.name = "remove",
          .summary = "Remove a cluster and its history from the store",
          .details = "A process that mirrors it stops doing so. The cluster itself is not touched.",
          .arguments = {{"CLUSTER", "Its ID", &flags->cluster}},
          .flags = {flags->store_flag()},
          .run = [flags](const Context& context) -> Result<> {
            KEELSON_TRY(check_store_flag(flags->url));
            KEELSON_TRY(KEELSON_TRY(existing_store(*flags))->remove_cluster(flags->cluster));
            context.out.write("cluster " + printable(flags->cluster) + " removed\n");
            return {};
          }};
}

}  // namespace keelson::cli
