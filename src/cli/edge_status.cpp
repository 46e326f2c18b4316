#include <algorithm>
#include <filesystem>

#include <keelson/core/age.h>
#include <keelson/core/clock.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "agent/setup.h"
#include "edge.h"
#include "identity/enrolment.h"
#include "identity/link_report.h"
#include "identity/record.h"
#include "table.h"

namespace keelson::cli {
namespace edge_status {
namespace {

struct Flags {
  std::vector<std::string> nodes;
  std::string folder;
  std::string ns;
  bool cluster = false;
  std::string output = "table";
};

std::string age_of(const Json& time, Time now) {
  const Result<Time> then = parse_time(time.string_or());
  return then ? format_age(std::max<Duration>(now - *then, {})) : "-";
}

std::string backlog_text(const Json& backlog) {
  if (backlog.is_null()) return "-";
  std::string text;
  for (const char* name : {"statuses", "deletions", "events"}) {
    if (backlog[name].int_or() == 0) continue;
    text += (text.empty() ? "" : ", ") + std::string(name) + ": " + backlog[name].dump();
  }
  return text.empty() ? "none" : text;
}

/// Whether `-o` asks for data, which is then printed.
bool print_data(const Json& status, const Flags& flags, const Context& context) {
  if (flags.output == "table") return false;
  context.out.write(flags.output == "json" ? status.pretty() + '\n' : to_yaml(status));
  return true;
}

Result<> show_node(const Flags& flags, const std::string& folder, const Context& context) {
  const Json status = KEELSON_TRY(edge::agent::ask_status(folder));
  if (print_data(status, flags, context)) return {};
  const Time now = Clock::system().wall();
  const Json& link = status["link"];
  const bool up = link["connected"].bool_or();
  const auto line = [&](std::string label, std::string_view text, Style style = Style::plain) {
    label.resize(14, ' ');
    context.out.write(label + context.out.paint(style, printable(text)) + '\n');
  };
  line("Node:", status["node"].string_or());
  line("Link:",
       (!up                        ? "down for "
        : link["inStep"].bool_or() ? "up and in step for "
                                   : "catching up for ") +
           age_of(link["since"], now),
       up ? Style::green : Style::red);
  line("Hub:", link["hub"].string_or());
  if (!up) line("Problem:", link["problem"].string_or());
  line("Last sync:",
       status["lastSync"].is_null() ? "never" : age_of(status["lastSync"], now) + " ago");
  line("Backlog:", backlog_text(status["backlog"]));
  line("Pods:", status["pods"].dump());
  line("Objects:", status["objects"].dump());
  line("Certificate:", "expires at " + std::string(link["certificateExpiry"].string_or()));
  return {};
}

Json describe(const edge::Record& record, const edge::LinkStates& links, Time now) {
  Json node = Json::object({{"node", record.node}});
  const bool invited = record.has_open_token(now);
  node["enrolment"] = record.revoked             ? "revoked"
                      : !record.identity.empty() ? "joined"
                      : invited                  ? "invited"
                                                 : "expired";
  if (invited) node["tokenExpiry"] = format_time(record.token_expiry);
  node["link"]["connected"] = false;
  if (const auto found = links.find(record.node); found != links.end()) {
    const edge::LinkState& link = found->second;
    node["link"] = Json::object(
        {{"connected", link.connected}, {"since", format_time(link.since)}, {"hub", link.hub}});
    node["lastSync"] = link.last_sync ? Json(format_time(*link.last_sync)) : Json();
    node["backlog"] = Json::object({{"statuses", link.backlog.statuses},
                                    {"deletions", link.backlog.deletions},
                                    {"events", link.backlog.events}});
  }
  return node;
}

Result<> show_cluster(const Flags& flags, const Context& context) {
  const Client client = KEELSON_TRY(edge_client(context));
  const std::string& ns = flags.ns;
  const Time now = Clock::system().wall();
  const List<> records = KEELSON_TRY(
      client.list(edge::builtin("v1", "ConfigMap"), ns, {.label_selector = edge::record_selector}));
  const auto links = edge::merge_reports(KEELSON_TRY(edge::list_reports(client, ns)), now);

  Json nodes = Json::array();
  std::vector<std::string> missing = flags.nodes;
  for (const Object& config_map : records.items) {
    const Result<edge::Record> record = edge::Record::read(config_map);
    if (!record) {
      print_error(context.err, record.error().text());
    } else if (flags.nodes.empty() || std::erase(missing, record->node) != 0) {
      nodes.push_back(describe(*record, links, now));
    }
  }
  if (!missing.empty()) {
    return fail(Code::not_found, quote(missing[0]) + " is not enrolled in the namespace " + ns);
  }
  if (print_data(Json::object({{"nodes", nodes}}), flags, context)) return {};
  if (nodes.empty()) {
    context.err.write("No node is enrolled in the namespace " + printable(ns) + ".\n");
    return {};
  }
  std::vector<std::vector<std::string>> rows{
      {"NODE", "ENROLMENT", "LINK", "FOR", "HUB", "LAST SYNC", "BACKLOG"}};
  for (const Json& node : nodes.items()) {
    const Json& link = node["link"];
    rows.push_back({std::string(node["node"].string_or()),
                    std::string(node["enrolment"].string_or()),
                    link["connected"].bool_or() ? "up" : "down", age_of(link["since"], now),
                    std::string(link["hub"].string_or("-")), age_of(node["lastSync"], now),
                    backlog_text(node["backlog"])});
  }
  context.out.write(format_table(std::move(rows)));
  return {};
}

Result<> show(const Flags& flags, const Context& context) {
  const auto& [kubeconfig, context_name, ns, server] = context.config;
  const bool of_cluster = flags.cluster || !flags.nodes.empty() ||
                          flags.ns != edge::default_edge_namespace ||
                          !(kubeconfig + context_name + ns + server).empty();
  if (!flags.folder.empty()) {
    if (of_cluster) return usage_error("--dir asks this node's agent, and not a cluster");
    return show_node(flags, flags.folder, context);
  }
  std::error_code ignored;
  if (!of_cluster && std::filesystem::exists(edge::agent::default_folder, ignored)) {
    return show_node(flags, edge::agent::default_folder, context);
  }
  return show_cluster(flags, context);
}

}  // namespace
}  // namespace edge_status

Subcommand edge_status_command() {
  const auto flags = std::make_shared<edge_status::Flags>();
  return {.name = "status",
          .summary = "Show the link, the backlog and the last sync",
          .details =
              "On a machine that has joined, it asks the agent. Elsewhere it shows every enrolled\n"
              "node, as the hubs last reported it.",
          .arguments = {{"NODE", "Only these, as the cluster sees them", &flags->nodes, false}},
          .flags = {{"--dir", "Ask the agent that runs from this folder", &flags->folder},
                    {"--cluster", "Ask the cluster, even on a machine that has joined",
                     &flags->cluster},
                    edge_namespace_flag(flags->ns),
                    {"-o,--output", "The format", &flags->output, {"table", "json", "yaml"}}},
          .run = [flags](const Context& context) { return edge_status::show(*flags, context); }};
}

}  // namespace keelson::cli
