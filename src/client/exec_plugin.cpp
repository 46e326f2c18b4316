#include "exec_plugin.h"

#include <unistd.h>

#include <keelson/core/process.h>
#include <keelson/core/text.h>

namespace keelson::detail {
namespace {

Json exec_info(const Config& config, bool interactive) {
  Json info = Json::object({{"apiVersion", config.exec->api_version}, {"kind", "ExecCredential"}});
  info["spec"]["interactive"] = interactive;
  if (!config.exec->provide_cluster_info) return info;
  Json& cluster = info["spec"]["cluster"];
  const net::TlsOptions& tls = config.http.tls;
  cluster["server"] = config.server;
  cluster["config"] = config.exec->cluster_config;
  if (!tls.server_name.empty()) cluster["tls-server-name"] = tls.server_name;
  if (tls.insecure) cluster["insecure-skip-tls-verify"] = true;
  if (!tls.authority.empty()) cluster["certificate-authority-data"] = base64_encode(tls.authority);
  if (!config.http.proxy.url.empty()) cluster["proxy-url"] = config.http.proxy.url;
  return info;
}

Result<Credential> read_exec_credential(const ExecPlugin& plugin, const std::string& output) {
  const Json answer = Json::parse(output).value_or(Json());
  if (answer["kind"].string_or() != "ExecCredential") {
    return fail(Code::unauthorized, "it did not print an ExecCredential as JSON");
  }
  if (answer["apiVersion"].string_or() != plugin.api_version) {
    return fail(Code::unauthorized, "it answered as " + quote(answer["apiVersion"].string_or()) +
                                        ", but exec.apiVersion is " + plugin.api_version);
  }
  const Json& status = answer["status"];
  Credential credential{.token = std::string(status["token"].string_or()),
                        .certificate = std::string(status["clientCertificateData"].string_or()),
                        .key = std::string(status["clientKeyData"].string_or())};
  if (credential.token.empty() && credential.certificate.empty()) {
    return fail(Code::unauthorized, "it gave neither a token nor a certificate");
  }
  if (!status["expirationTimestamp"].is_null()) {
    credential.expiry = KEELSON_TRY(parse_time(status["expirationTimestamp"].string_or()));
  }
  return credential;
}

Result<Credential> ask_plugin(const Config& config, const std::stop_token& stop) {
  const ExecPlugin& plugin = *config.exec;
  const bool interactive = plugin.interactive_mode != "Never" && isatty(STDIN_FILENO) == 1;
  if (plugin.interactive_mode == "Always" && !interactive) {
    return fail(Code::unauthorized, "it needs a terminal, and standard input is none");
  }
  Command command{plugin.command, plugin.arguments, plugin.environment};
  command.environment["KUBERNETES_EXEC_INFO"] = exec_info(config, interactive).dump();
  // A person may have to log in, and must then see what the plugin asks.
  const bool watched = interactive || isatty(STDERR_FILENO) == 1;
  auto output = run_process(command,
                            {.timeout = std::chrono::minutes(watched ? 10 : 1),
                             .output_limit = std::size_t{1} << 20,
                             .inherit_stdin = interactive,
                             .inherit_stderr = watched},
                            stop);
  if (!output) {
    Error error = std::move(output.error());
    if (error.code == Code::not_found && !plugin.install_hint.empty()) {
      error.message += "; " + printable(trim(plugin.install_hint));
    }
    // Or a caller would take a missing plugin for a missing object.
    if (error.code != Code::cancelled) error.code = Code::unauthorized;
    return fail(std::move(error));
  }
  if (!output->status.ok()) {
    const std::string said = printable(truncate(trim(output->err), 1000));
    return fail(Code::unauthorized,
                "it ended with " + output->status.text() + (said.empty() ? "" : ": " + said));
  }
  return read_exec_credential(plugin, output->out);
}

}  // namespace

Result<> check_exec_plugin(const ExecPlugin& plugin) {
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    return fail(Code::invalid, "exec.apiVersion is " + quote(plugin.api_version) +
                                   "; use client.authentication.k8s.io/v1 or v1beta1");
  }
  const std::string& mode = plugin.interactive_mode;
  if (mode != "Never" && mode != "IfAvailable" && mode != "Always") {
    return fail(Code::invalid,
                "exec.interactiveMode is " + quote(mode) + "; use Never, IfAvailable or Always");
  }
  return {};
}

Result<Credential> run_exec_plugin(const Config& config, const std::stop_token& stop) {
  return ask_plugin(config, stop).map_error([&](const Error& error) {
    return error.during("get credentials from " + printable(config.exec->command));
  });
}

}  // namespace keelson::detail
