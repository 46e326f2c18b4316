#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include <fmt/format.h>

#include <keelson/core/text.h>
#include <keelson/rollout/controller.h>
#include <keelson/rollout/preview.h>

#include "commands.h"
#include "kube/manifests.h"
#include "kube/printer.h"
#include "kube/selection.h"
#include "table.h"

namespace keelson::cli {
namespace {

using rollout::Forecast;

struct PlanFlags {
  FileFlags files;
  std::string output;
  rollout::PreviewOptions options;
};

// Such as `3 restarted` and `1 created`.
std::vector<std::string> tally_of(const Forecast& forecast) {
  std::map<Forecast::Action, int, std::greater<>> counts;
  int created = 0;
  int temporary = 0;
  for (const Forecast::Shard& shard : forecast.shards) {
    for (const Forecast::Pod& pod : shard.pods) ++counts[pod.action];
    created += shard.created;
    temporary += shard.temporary;
  }
  std::vector<std::string> parts;
  if (created > 0) parts.push_back(fmt::format("{} created", created));
  for (const auto& [action, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, to_text(action)));
  }
  if (temporary > 0) parts.push_back(fmt::format("{} temporary", temporary));
  return parts;
}

std::string pod_table(const Forecast& forecast) {
  std::vector<std::vector<std::string>> rows{{"SHARD", "POD", "WOULD BE", "CHANGES"}};
  for (const Forecast::Shard& shard : forecast.shards) {
    for (const Forecast::Pod& pod : shard.pods) {
      rows.push_back({shard.name, pod.name, std::string(to_text(pod.action)),
                      pod.changes.empty() ? "-" : fmt::format("{}", fmt::join(pod.changes, ","))});
    }
    if (shard.created > 0) {
      rows.push_back({shard.name, fmt::format("<{} new>", shard.created), "created", "-"});
    }
  }
  return rows.size() > 1 ? format_table(std::move(rows)) + "\n" : "";
}

std::string forecast_text(const Forecast& forecast) {
  using enum Forecast::Outcome;
  const std::string name = printable(forecast.target.text());
  const std::string why = printable(forecast.message);
  if (forecast.outcome == invalid) return fmt::format("{} is invalid: {}\n", name, why);
  if (forecast.outcome == unknown) return fmt::format("{} can't be planned: {}\n", name, why);

  const std::vector<std::string> tally = tally_of(forecast);
  std::string text = pod_table(forecast) + name + ": ";
  text += tally.empty() ? "no pods" : fmt::format("{}", fmt::join(tally, ", "));
  if (forecast.steps > 0) {
    text += fmt::format(", in {} step{}", forecast.steps, forecast.steps == 1 ? "" : "s");
  }
  text += ".\n";
  if (forecast.lowest_capacity_percent) {
    text += fmt::format("Lowest capacity: {}%. Floor: {}%.\n", *forecast.lowest_capacity_percent,
                        forecast.floor_percent);
  }
  if (forecast.outcome != completes) {
    const char* lead = forecast.outcome == canary ? "Canary"
                       : forecast.outcome == held ? "Held"
                                                  : "Can't finish";
    text += fmt::format("{}: {}.\n", lead, why);
  }
  for (const std::string& note : forecast.notes) text += "Note: " + printable(note) + ".\n";
  return text;
}

Json forecast_json(const Forecast& forecast) {
  const auto list = [](const std::vector<std::string>& all) {
    return Json(Json::Items(all.begin(), all.end()));
  };
  Json json = Json::object({{"kind", forecast.target.resource().kind},
                            {"namespace", forecast.target.key.ns},
                            {"name", forecast.target.key.name},
                            {"outcome", to_text(forecast.outcome)},
                            {"message", forecast.message},
                            {"steps", forecast.steps},
                            {"lowestCapacityPercent", nullptr},
                            {"floorPercent", forecast.floor_percent},
                            {"notes", list(forecast.notes)},
                            {"shards", Json::array()}});
  if (const auto lowest = forecast.lowest_capacity_percent) json["lowestCapacityPercent"] = *lowest;
  for (const Forecast::Shard& shard : forecast.shards) {
    Json& entry = json["shards"].push_back(Json::object({{"name", shard.name},
                                                         {"created", shard.created},
                                                         {"temporary", shard.temporary},
                                                         {"pods", Json::array()}}));
    for (const Forecast::Pod& pod : shard.pods) {
      entry["pods"].push_back(Json::object(
          {{"name", pod.name}, {"action", to_text(pod.action)}, {"changes", list(pod.changes)}}));
    }
  }
  return json;
}

Result<std::vector<Json>> rollouts_in_files(const Context& context, const FileFlags& files) {
  if (files.paths.empty()) return usage_error("give the objects with -f FILE, -f FOLDER or -f -");
  std::vector<Json> wanted;
  for (Json& manifest : KEELSON_TRY(read_manifests(files.paths, files.recursive))) {
    const std::string name = printable(to_lower(manifest.get("kind").string_or()) + "/" +
                                       std::string(manifest.get("metadata")["name"].string_or()));
    if (!rollout::can_preview(manifest)) {
      if (name.starts_with("shardgroup/") || name.starts_with("rollingset/")) {
        return fail(Code::invalid, name +
                                       " needs the apiVersion carbon.taobao.com/v1, and the kind "
                                       "ShardGroup or RollingSet");
      }
      context.err.write(fmt::format("Skipped {}, which has no rollout.\n", name));
      continue;
    }
    const std::string_view own = manifest.get("metadata")["namespace"].string_or();
    if (!own.empty() && !context.config.ns.empty() && own != context.config.ns) {
      return fail(Code::invalid,
                  fmt::format("{} is in the namespace {}, but -n says {}; leave -n out", name,
                              quote(own), quote(context.config.ns)));
    }
    wanted.push_back(std::move(manifest));
  }
  if (!wanted.empty()) return wanted;
  return fail(Code::invalid,
              "there is no ShardGroup or RollingSet of carbon.taobao.com/v1 to plan");
}

Result<Client> plan_client(const Context& context) {
  Config config = KEELSON_TRY(Config::load(context.config));
  config.on_warning = [err = context.err,
                       seen = std::set<std::string>()](std::string_view text) mutable {
    // The dot in the name of a shard's pod is not the user's doing.
    if (text.starts_with("metadata.name:") || !seen.emplace(text).second) return;
    err.write(err.paint(Style::yellow, "Warning:") + " " + printable(text) + "\n");
  };
  return Client::create(std::move(config));
}

Result<> run_plan(const Context& context, const PlanFlags& flags) {
  const std::vector<Json> manifests = KEELSON_TRY(rollouts_in_files(context, flags.files));
  const Client client = KEELSON_TRY(plan_client(context));
  KEELSON_TRY(rollout::check_installed(client, context.stop));

  bool sound = true;
  Json items = Json::array();
  const char* separator = "";
  for (const Json& manifest : manifests) {
    const Forecast forecast =
        KEELSON_TRY(rollout::preview(client, manifest, flags.options, context.stop));
    using enum Forecast::Outcome;
    sound = sound && forecast.outcome != stuck && forecast.outcome != invalid &&
            forecast.outcome != unknown;
    if (flags.output == "json") {
      items.push_back(forecast_json(forecast));
    } else {
      KEELSON_TRY(
          write_checked(context.out, std::exchange(separator, "\n") + forecast_text(forecast)));
    }
  }
  if (flags.output == "json") {
    KEELSON_TRY(write_checked(context.out, Json::object({{"items", items}}).pretty() + "\n"));
  }
  if (!sound) return already_reported();
  return {};
}

}  // namespace

Subcommand rollout_plan_command() {
  auto flags = std::make_shared<PlanFlags>();
  Subcommand command{
      .name = "plan",
      .summary = "Show what applying a file would do to the pods",
      .details =
          "It writes nothing. The exit status is 1 if a change is invalid, can't finish or\n"
          "can't be planned.",
      .run = [flags](const Context& context) { return run_plan(context, *flags); }};
  flags->files.declare(command);
  command.flags.insert(command.flags.end(),
                       {{"-o,--output", "The format", &flags->output, {"table", "json"}},
                        {"--field-manager", "Whose apply to assume, if not that of the last one",
                         &flags->options.field_manager}});
  return command;
}

}  // namespace keelson::cli
