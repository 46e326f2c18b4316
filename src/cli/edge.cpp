#include "edge.h"

#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "agent/setup.h"
#include "commands.h"
#include "identity/enrolment.h"
#include "identity/token.h"
#include "identity/uplink.h"

namespace keelson::cli {
namespace {

Subcommand edge_enrol_command() {
  struct Flags {
    std::string node;
    edge::EnrolOptions options;
  };
  const auto flags = std::make_shared<Flags>();
  return {
      .name = "enrol",
      .summary = "Let a node join, and print its token",
      .details =
          "The token works once, for that name alone.\n\n"
          "  keelson edge enrol shop-17 | ssh shop-17 sudo keelson edge join \\\n"
          "      --hub edge.example.com --token-file -",
      .arguments = {{"NODE", "The name that its kubelet registers", &flags->node}},
      .flags = {{"--valid-for", "How long the token lasts", &flags->options.valid_for},
                {"--again", "Let a wiped or new machine take the name of a node that has joined",
                 &flags->options.again},
                edge_namespace_flag(flags->options.ns)},
      .run = [flags](const Context& context) -> Result<> {
        const Client client = KEELSON_TRY(edge_client(context));
        const std::string token = KEELSON_TRY(edge::enrol(client, flags->node, flags->options));
        context.out.write(token + '\n');
        context.err.write("Give this token to `keelson edge join` on " + flags->node + " within " +
                          format_duration(flags->options.valid_for) + ".\n");
        return {};
      }};
}

Subcommand edge_revoke_command() {
  const auto node = std::make_shared<std::string>();
  const auto ns = std::make_shared<std::string>();
  return {.name = "revoke",
          .summary = "Cut a node off, and end its certificates and its token",
          .details =
              "The Node and its pods stay in the cluster, and the machine keeps what it holds.\n"
              "If it is lost, also delete the Node and replace the secrets that its pods used.",
          .arguments = {{"NODE", "An enrolled node", node.get()}},
          .flags = {edge_namespace_flag(*ns)},
          .run = [node, ns](const Context& context) -> Result<> {
            const Client client = KEELSON_TRY(edge_client(context));
            KEELSON_TRY(edge::revoke(client, *node, *ns));
            context.out.write(*node + " revoked\n");
            return {};
          }};
}

struct EdgeJoinFlags {
  std::string token;
  std::string token_file;
  std::vector<std::string> hubs;
  edge::agent::Setup setup;
  int port = edge::agent::default_local_port;
};

/// Trades the token or, without one, keeps the credentials that are there.
Result<edge::Credentials> edge_credentials(const EdgeJoinFlags& flags, const Context& context) {
  const std::string& folder = flags.setup.folder;
  Result<edge::Credentials> earlier = edge::load_credentials(folder);
  if (flags.token.empty() && flags.token_file.empty()) {
    if (failed_with(earlier, Code::not_found)) {
      return usage_error("give the token from `keelson edge enrol`, or --token-file");
    }
    if (earlier && !flags.hubs.empty()) {
      KEELSON_TRY(edge::parse_hubs(flags.hubs));
      earlier->hubs = flags.hubs;
      KEELSON_TRY(edge::save_credentials(folder, *earlier));
    }
    return earlier;
  }
  const std::string text =
      flags.token_file.empty()
          ? flags.token
          : KEELSON_TRY(
                read_text_file(flags.token_file == "-" ? "/dev/stdin" : flags.token_file, 4096));
  const edge::Token token = KEELSON_TRY(edge::Token::parse(text));
  if (earlier && earlier->node != token.node) {
    return fail(Code::conflict, printable(folder) + " belongs to the node " +
                                    printable(earlier->node) + ", and the token is for " +
                                    token.node +
                                    ". Remove the folder, or choose another with --dir");
  }
  if (flags.hubs.empty() && !earlier) return usage_error("give the hubs' address with --hub");
  return edge::join(text, flags.hubs.empty() ? earlier->hubs : flags.hubs, folder, context.stop);
}

Result<> join_edge_node(EdgeJoinFlags& flags, const Context& context) {
  if (!flags.token.empty() && !flags.token_file.empty()) {
    return usage_error("give the token or --token-file, but not both");
  }
  if (flags.port < 1 || flags.port > 65535) return usage_error("--port must be from 1 to 65535");
  if (flags.setup.folder.empty()) return usage_error("--dir must name a folder");
  edge::agent::Setup& setup = flags.setup;
  setup.port = static_cast<std::uint16_t>(flags.port);
  setup.node = KEELSON_TRY(edge_credentials(flags, context)).node;
  if (Result<> ready = edge::agent::set_up(setup); !ready) {
    ready.error().message +=
        ". The node has joined: mend that, and run this again without the token";
    return ready;
  }
  const std::string folder = printable(setup.folder);
  context.out.write("Joined as " + setup.node +
                    ". Start or restart `keelson edge agent`, and give " +
                    "the kubelet\n  --kubeconfig=" + folder +
                    "/kubelet.kubeconfig --hostname-override=" + setup.node + '\n');
  if (setup.cluster_network) {
    context.out.write("Give kube-proxy " + folder + "/kube-proxy.kubeconfig, and the node's DNS " +
                      folder + "/dns.kubeconfig.\n");
  }
  return {};
}

Subcommand edge_join_command() {
  const auto flags = std::make_shared<EdgeJoinFlags>();
  return {.name = "join",
          .summary = "Join this machine with a token, and write the kubelet's kubeconfig",
          .details =
              "On a node that has joined, it needs no token and only sets the flags anew. Other\n"
              "users of this machine can see a command line, so prefer --token-file.",
          .arguments = {{"TOKEN", "From `keelson edge enrol`", &flags->token, false}},
          .flags = {{"--hub",
                     "HOST or HOST:PORT of a hub or a load balancer. The port is 7443 by default",
                     &flags->hubs},
                    {"--token-file", "Read the token from a file, or from stdin with -",
                     &flags->token_file},
                    {"--dir", "The node's folder", &flags->setup.folder},
                    {"--key-file",
                     "The store's key, which is made if it is missing. Empty: a systemd credential",
                     &flags->setup.key_file},
                    {"--port", "The agent's port on 127.0.0.1", &flags->port},
                    {"--cluster-network", "Serve kube-proxy and the node's DNS too",
                     &flags->setup.cluster_network}},
          .run = [flags](const Context& context) { return join_edge_node(*flags, context); }};
}

}  // namespace

Flag edge_namespace_flag(std::string& ns) {
  ns = edge::default_edge_namespace;
  return {"--edge-namespace", "Where the authority and the enrolments are kept", &ns};
}

Result<Client> edge_client(const Context& context) {
  if (!context.config.ns.empty()) return usage_error("use --edge-namespace in place of -n");
  return KEELSON_TRY(Client::from_environment(context.config)).with_stop(context.stop);
}

Subcommand edge_command() {
  return {.name = "edge",
          .summary = "Keep edge nodes running through outages",
          .subcommands = {
              edge_hub_command(),
              edge_enrol_command(),
              edge_join_command(),
              edge_agent_command(),
              edge_status_command(),
              edge_revoke_command(),
          }};
}

}  // namespace keelson::cli
