
#include <keelson/core/environment.h>
#include <keelson/scheduler/adapter.h>
#include <keelson/scheduler/kubernetes.h>

#include "server_url.h"

namespace keelson::scheduler {
namespace {

std::string extra_of(const Settings& settings, std::string_view name) {
  const auto found = settings.extra.find(name);
  return found != settings.extra.end() ? found->second : "";
}

bool needs_file(const Settings& settings) {
  return settings.server.empty() || !extra_of(settings, "kubeconfig").empty() ||
         !extra_of(settings, "context").empty();
}

void use_own_credentials(const Settings& settings, keelson::Config& config) {
  if (settings.token.empty() && settings.user.empty() && settings.certificate.empty()) return;
  // The file's certificate would otherwise win over a token, and we would be somebody else.
  config.certificate_file = config.key_file = config.token_file = "";
  config.exec.reset();
  config.token = settings.token;
  config.username = settings.user;
  config.password = settings.password;
  config.http.tls.certificate = settings.certificate;
  config.http.tls.key = settings.key;
}

}  // namespace

Result<keelson::Config> resolve_kubernetes(const Settings& settings) {
  KEELSON_TRY(check_extra(settings, {"context", "kubeconfig"}));
  keelson::Config config;
  config.http.proxy = net::ProxyOptions::from_environment();
  if (needs_file(settings)) {
    config = KEELSON_TRY(keelson::Config::load({.kubeconfig = extra_of(settings, "kubeconfig"),
                                                .context = extra_of(settings, "context"),
                                                .server = settings.server}));
  }
  const net::Url url = KEELSON_TRY(server_url(
      settings.server.empty() ? config.server : settings.server, "https", settings.port));
  config.server = url.origin() + url.target;
  if (!settings.ns.empty()) config.ns = settings.ns;
  use_own_credentials(settings, config);
  net::TlsOptions& tls = config.http.tls;
  if (!settings.authority.empty()) {
    tls.authority = settings.authority;
    tls.insecure = false;
  }
  if (!settings.server_name.empty()) tls.server_name = settings.server_name;
  if (settings.insecure) {
    tls.authority.clear();
    tls.insecure = true;
  }
  config.field_manager = "keelson";
  config.on_warning = [logger = settings.logger](std::string_view warning) {
    write_log(logger, log::Level::warn, "the server warns", {{"warning", warning}});
  };
  return config;
}

Result<keelson::Config> resolve_k3s(const Settings& settings, const std::string& own_file) {
  if (!needs_file(settings) || !extra_of(settings, "kubeconfig").empty() ||
      !environment_variable("KUBECONFIG").empty()) {
    return resolve_kubernetes(settings);
  }
  Settings with_file = settings;
  with_file.extra["kubeconfig"] = own_file;
  auto config = resolve_kubernetes(with_file);
  if (failed_with(config, Code::forbidden)) {
    config.error().message +=
        "; k3s lets only root read it, unless it is started with --write-kubeconfig-mode";
  } else if (failed_with(config, Code::not_found)) {
    config.error().message +=
        "; if k3s runs elsewhere, copy that file, set its server, and name it in KUBECONFIG";
  }
  return config;
}

}  // namespace keelson::scheduler
