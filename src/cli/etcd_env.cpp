#include <filesystem>
#include <memory>

#include <fmt/format.h>

#include <keelson/core/environment.h>
#include <keelson/core/file.h>
#include <keelson/core/folder.h>
#include <keelson/core/text.h>

#include "etcd.h"
#include "pki/keeper.h"

namespace keelson::cli {
namespace {

struct EtcdEnvFlags {
  std::string name;
  std::string directory;
  std::string endpoint;
};

std::string in_single_quotes(std::string_view text) {
  return fmt::format("'{}'", fmt::join(split(text, '\''), R"('\'')"));
}

Result<std::string> credentials_folder(const std::string& given,
                                       const etcd::objects::Blueprint& cluster) {
  namespace fs = std::filesystem;
  fs::path folder = given;
  if (given.empty()) {
    const auto state = user_state_folder();
    if (!state) return usage_error("neither HOME nor XDG_STATE_HOME is set, so give --dir");
    // The UID tells apart clusters of one name in different Kubernetes clusters.
    folder = fmt::format("{}/keelson/etcd/{}-{}", *state, cluster.name,
                         net::percent_encode(cluster.uid));
  }
  std::error_code error;
  folder = fs::absolute(folder, error).lexically_normal();
  if (error) return fail(Code::invalid, "can't find " + quote(given) + ": " + error.message());
  KEELSON_TRY(make_private_folder(folder));
  return folder.string();
}

/// So that the user needs no right to the members' own keys.
etcd::objects::Blueprint with_callers_secrets(etcd::objects::Blueprint cluster) {
  etcd::objects::Tls& tls = cluster.tls;
  tls.peer = {};
  // These two trust the same authorities.
  if (tls.server.generated && tls.client.generated) tls.server = tls.client;
  return cluster;
}

Result<> print_etcdctl_settings(const Context& context, const EtcdEnvFlags& flags) {
  if (!flags.endpoint.empty() && !net::Url::parse(flags.endpoint)) {
    return usage_error("--endpoint must be a URL, such as https://localhost:2379");
  }
  const Client client = KEELSON_TRY(Client::from_environment(context.config));
  const auto cluster = etcd::objects::read_blueprint_leniently(
      KEELSON_TRY(get_etcd_cluster(context, client, flags.name)));
  const auto state = KEELSON_TRY(
      etcd::pki::read(client, with_callers_secrets(cluster), Time::clock::now(), context.stop));
  if (!state.warning.empty()) context.err.write("warning: " + printable(state.warning) + "\n");
  const etcd::rpc::Access& access = state.access;

  std::string script = fmt::format(
      "export ETCDCTL_API=3\nexport ETCDCTL_ENDPOINTS={}\n",
      in_single_quotes(flags.endpoint.empty() ? cluster.service_url() : flags.endpoint));
  const std::string login = access.user.empty() ? "" : access.user + ":" + access.password;
  for (const auto& [variable, file, content] :
       {std::tuple<std::string_view, std::string_view, std::string_view>{"CACERT", "ca.pem",
                                                                         access.authority},
        {"CERT", "client.pem", access.certificate},
        {"KEY", "client-key.pem", access.key},
        {"USER", "login", login}}) {
    if (content.empty()) {  // Another cluster's may be set in this shell.
      script += fmt::format("unset ETCDCTL_{}\n", variable);
      continue;
    }
    const std::string folder = KEELSON_TRY(credentials_folder(flags.directory, cluster));
    const std::string path = (std::filesystem::path(folder) / file).string();
    KEELSON_TRY(write_file(path, content));
    // The password itself stays off the screen.
    const std::string word = in_single_quotes(path);
    script += fmt::format("export ETCDCTL_{}={}\n", variable,
                          variable == "USER" ? "\"$(cat " + word + ")\"" : word);
  }
  context.out.write(script + "unset ETCDCTL_PASSWORD\n");
  return {};
}

}  // namespace

Subcommand etcd_env_command() {
  auto flags = std::make_shared<EtcdEnvFlags>();
  return {
      .name = "env",
      .summary = "Print the settings that etcdctl needs for a cluster",
      .details =
          "It saves the cluster's client certificate and login in files that only you can read.\n"
          "  eval \"$(keelson etcd env NAME)\"\n"
          "From outside the Kubernetes cluster:\n"
          "  kubectl port-forward service/NAME-etcd 2379 &\n"
          "  eval \"$(keelson etcd env NAME --endpoint https://localhost:2379)\"",
      .arguments = {{"NAME", "The EtcdCluster", &flags->name}},
      .flags = {{"--dir", "Where to save them; by default under ~/.local/state/keelson/etcd",
                 &flags->directory},
                {"--endpoint", "The URL to use in place of the Service's", &flags->endpoint}},
      .run = [flags](const Context& context) { return print_etcdctl_settings(context, *flags); }};
}

}  // namespace keelson::cli
