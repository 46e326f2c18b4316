#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include <keelson/client/wait.h>
#include <keelson/core/age.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>
#include <keelson/etcd/install.h>

#include "backup/kinds.h"
#include "etcd.h"
#include "objects/blueprint.h"
#include "table.h"

namespace keelson::cli {
namespace {

using EtcdRows = std::vector<std::vector<std::string>>;
using EtcdBackups = std::vector<etcd::backup::BackupFacts>;

struct EtcdStatusFlags {
  std::string name;
  std::string output = "table";
  bool all_namespaces = false;
  Duration wait{};
};

std::string etcd_cell(const Json& value) {
  if (value.is_int()) return std::to_string(value.int_or());
  return std::string(value.string_or().empty() ? "-" : value.string_or());
}

std::string mebibytes_cell(const Json& bytes) {
  return bytes.is_int() ? fmt::format("{:.0f}Mi", bytes.double_or() / (1 << 20)) : "-";
}

bool is_observed(const Json& cluster) {
  return cluster["status"]["observedGeneration"] == cluster["metadata"]["generation"];
}

const Json* refused_spec(const Json& cluster) {
  for (const Json& condition : cluster["status"]["conditions"].items()) {
    if (condition["type"] == "SpecAccepted" && condition["status"] == "False") return &condition;
  }
  return nullptr;
}

bool runs_as_specified(const Json& cluster) {
  return is_observed(cluster) && cluster["status"]["phase"] == "Running" &&
         refused_spec(cluster) == nullptr;
}

std::string running_members(const Json& cluster) {
  const auto running =
      std::ranges::count_if(cluster["status"]["members"].items(),
                            [](const Json& member) { return member["status"] == "Running"; });
  return fmt::format("{}/{}", running, cluster["spec"]["size"].int_or());
}

/// Nothing for a user who may see clusters but not their backups.
std::optional<EtcdBackups> list_etcd_backups(const Context& context, const Client& client,
                                             const std::string& ns) {
  const auto listed = client.api(etcd::backup::backups(), ns).list({}, context.stop);
  if (!listed) return std::nullopt;
  EtcdBackups all;
  for (const Object& each : listed->items) all.push_back(etcd::backup::facts_of(each));
  return all;
}

std::string backup_age(const Json& cluster, const std::optional<EtcdBackups>& backups) {
  if (!backups) return "unknown";
  std::optional<Time> latest;
  for (const auto& backup : *backups) {
    if (!backup.succeeded || cluster["metadata"]["uid"] != backup.cluster_uid) continue;
    latest = std::max(latest.value_or(Time()), backup.taken);
  }
  return latest ? format_age(Time::clock::now() - *latest) + " ago" : "none";
}

std::string etcd_cluster_details(const Terminal& out, const Json& cluster,
                                 const std::optional<EtcdBackups>& backups) {
  const Json& status = cluster["status"];
  const auto blueprint = etcd::objects::read_blueprint_leniently(cluster);
  const std::string phase = printable(status["phase"].string_or("Pending"));
  const Style style = phase == "Running"                          ? Style::green
                      : phase == "Failed" || phase == "UnHealthy" ? Style::red
                                                                  : Style::yellow;
  std::string text = fmt::format("{}: {}, {} members running{}\n\n",
                                 out.paint(Style::bold, printable(blueprint.name)),
                                 out.paint(style, phase), running_members(cluster),
                                 status["controlPaused"].bool_or() ? ", control paused" : "");
  text += format_table({{"Endpoint:", blueprint.service_url()},
                        {"Version:", etcd_cell(status["version"])},
                        {"Last backup:", backup_age(cluster, backups)}});

  EtcdRows members{{"MEMBER", "ID", "ROLE", "STATUS", "VERSION", "SIZE", "MESSAGE"}};
  for (const Json& member : status["members"].items()) {
    members.push_back({etcd_cell(member["name"]), etcd_cell(member["hexID"]),
                       etcd_cell(member["role"]), etcd_cell(member["status"]),
                       etcd_cell(member["version"]), mebibytes_cell(member["dbSize"]),

                       std::string(member["message"].string_or())});
  }
  EtcdRows conditions{{"CONDITION", "STATUS", "SINCE", "REASON", "MESSAGE"}};
  for (const Json& condition : status["conditions"].items()) {
    const auto since = parse_time(condition["lastTransitionTime"].string_or());
    conditions.push_back({etcd_cell(condition["type"]), etcd_cell(condition["status"]),
                          since ? format_age(Time::clock::now() - *since) : "-",
                          etcd_cell(condition["reason"]),
                          std::string(condition["message"].string_or())});
  }
  if (members.size() > 1) text += "\n" + format_table(std::move(members));
  if (conditions.size() > 1) text += "\n" + format_table(std::move(conditions));
  return text;
}

void print_etcd_data(const Context& context, const EtcdStatusFlags& flags, const Json& data) {
  context.out.write(flags.output == "json" ? data.pretty() + "\n" : to_yaml(data));
}

Result<> show_etcd_clusters(const Context& context, const Client& client,
                            const EtcdStatusFlags& flags) {
  const std::string ns = flags.all_namespaces ? "" : client.config().ns;
  const auto listed = client.api(etcd::objects::clusters(), ns).list({}, context.stop);
  if (failed_with(listed, Code::not_found))
    KEELSON_TRY(etcd::check_installed(client, context.stop));
  if (!listed) return fail(listed.error());
  Json all = Json::object({{"apiVersion", "v1"}, {"kind", "List"}, {"items", Json::array()}});
  for (const Object& each : listed->items) all["items"].push_back(KEELSON_TRY(each.json()));
  if (flags.output != "table") {
    print_etcd_data(context, flags, all);
    return {};
  }
  if (listed->items.empty()) {
    context.err.write("No etcd clusters found.\n");
    return {};
  }
  const auto backups = list_etcd_backups(context, client, ns);
  EtcdRows rows{{"NAMESPACE", "NAME", "STATUS", "MEMBERS", "VERSION", "LAST BACKUP"}};
  for (const Json& cluster : all.get("items").items()) {
    rows.push_back({etcd_cell(cluster["metadata"]["namespace"]),
                    etcd_cell(cluster["metadata"]["name"]), etcd_cell(cluster["status"]["phase"]),
                    running_members(cluster), etcd_cell(cluster["status"]["version"]),
                    backup_age(cluster, backups)});
  }
  if (!flags.all_namespaces) {
    for (auto& row : rows) row.erase(row.begin());
  }
  context.out.write(format_table(std::move(rows)));
  return {};
}

Result<> show_etcd_cluster(const Context& context, const Client& client,
                           const EtcdStatusFlags& flags) {
  Json cluster = KEELSON_TRY(get_etcd_cluster(context, client, flags.name));
  if (flags.wait > Duration()) {
    const auto decided = [](const Object& object) {
      const Json now = object.json().value_or(Json());
      return runs_as_specified(now) || (is_observed(now) && refused_spec(now) != nullptr);
    };
    const auto last = wait_until(client.api(etcd::objects::clusters(), client.config().ns),
                                 flags.name, decided, flags.wait, context.stop);
    cluster =
        KEELSON_TRY(failed_with(last, Code::timeout) ? get_etcd_cluster(context, client, flags.name)
                                                     : last.and_then(&Object::json));
  }
  if (flags.output == "table") {
    context.out.write(etcd_cluster_details(context.out, cluster,
                                           list_etcd_backups(context, client, client.config().ns)));
  } else {
    print_etcd_data(context, flags, cluster);
  }
  if (!is_observed(cluster)) {
    context.err.write("The operator hasn't seen the latest spec. Is `keelson run` running?\n");
  }
  if (flags.wait == Duration() || runs_as_specified(cluster)) return {};
  const Json* refused = is_observed(cluster) ? refused_spec(cluster) : nullptr;
  if (refused != nullptr) {
    return fail(Code::invalid, "the spec was refused: " + etcd_cell((*refused)["message"]));
  }
  return fail(Code::timeout, "it isn't running as specified after " + format_duration(flags.wait));
}

}  // namespace

Subcommand etcd_status_command() {
  auto flags = std::make_shared<EtcdStatusFlags>();
  return {.name = "status",
          .summary = "Show a cluster's members and conditions, or list the clusters",
          .details = "It shows what the operator last saw, and needs no route to the members.",
          .arguments = {{"NAME", "The EtcdCluster", &flags->name, false}},
          .flags = {{"-o,--output", "The format", &flags->output, {"table", "json", "yaml"}},
                    {"-A,--all-namespaces", "List the clusters of every namespace",
                     &flags->all_namespaces},
                    {"--wait", "Wait this long for it to run as specified, and fail if it doesn't",
                     &flags->wait}},
          .run = [flags](const Context& context) -> Result<> {
            if (flags->wait < Duration()) return usage_error("--wait can't be negative");
            if (flags->name.empty() && flags->wait != Duration()) {
              return usage_error("--wait needs a NAME");
            }
            if (!flags->name.empty() && flags->all_namespaces) {
              return usage_error("give a NAME or -A, but not both");
            }
            const Client client = KEELSON_TRY(Client::from_environment(context.config));
            return flags->name.empty() ? show_etcd_clusters(context, client, *flags)
                                       : show_etcd_cluster(context, client, *flags);
          }};
}

}  // namespace keelson::cli
