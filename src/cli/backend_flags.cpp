#include "backend_flags.h"

#include <cstdlib>

#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/adapter.h>
#include <keelson/scheduler/kubernetes.h>

namespace keelson::cli {

BackendFlags::BackendFlags() {
  const char* chosen = std::getenv("KEELSON_BACKEND");
  name = chosen != nullptr && *chosen != '\0' ? chosen : "k8s";
}

void BackendFlags::declare(Subcommand& command) {
  // Secrets come in files, since anyone can read a command line.
  command.flags.insert(
      command.flags.end(),
      {{"--backend", "In place of $KEELSON_BACKEND, or k8s", &name, scheduler::adapter_names()},
       {"--token-file", "Holds a token for the server", &token_file_},
       {"--username", "For basic authentication", &user_},
       {"--password-file", "Holds that user's password", &password_file_},
       {"--certificate-authority", "A PEM file of the only roots to trust", &authority_file_},
       {"--client-certificate", "A PEM file", &certificate_file_},
       {"--client-key", "A PEM file", &key_file_},
       {"--tls-server-name", "The name to verify, if not the server's", &server_name_},
       {"--insecure-skip-tls-verify", "Accept any server's certificate", &insecure_}});
}

bool BackendFlags::has_credentials() const {
  return insecure_ || !(token_file_ + user_ + password_file_ + authority_file_ + certificate_file_ +
                        key_file_ + server_name_)
                           .empty();
}

Result<scheduler::Settings> BackendFlags::settings(const ConfigOverrides& overrides) const {
  scheduler::Settings settings{.server = overrides.server,
                               .user = user_,
                               .server_name = server_name_,
                               .insecure = insecure_,
                               .ns = overrides.ns};
  for (const auto& [file, text] :
       {std::pair(&token_file_, &settings.token), std::pair(&password_file_, &settings.password),
        std::pair(&authority_file_, &settings.authority),
        std::pair(&certificate_file_, &settings.certificate),
        std::pair(&key_file_, &settings.key)}) {
    if (file->empty()) continue;
    *text = trim(KEELSON_TRY(read_text_file(*file, std::size_t{1} << 20)));
    if (text->empty()) return fail(Code::invalid, "the file " + quote(*file) + " is empty");
  }
  if (!overrides.context.empty()) settings.extra["context"] = overrides.context;
  if (!overrides.kubeconfig.empty()) settings.extra["kubeconfig"] = overrides.kubeconfig;
  return settings;
}

Result<Config> BackendFlags::config(const ConfigOverrides& overrides) const {
  // As for kubectl, `--server` alone keeps the context's credentials.
  if (name == "k8s" && !has_credentials()) return Config::load(overrides);
  const scheduler::Settings all = KEELSON_TRY(settings(overrides));
  return name == "k3s" ? scheduler::resolve_k3s(all) : scheduler::resolve_kubernetes(all);
}

Result<scheduler::Scheduler> BackendFlags::open(const ConfigOverrides& overrides,
                                                scheduler::Logger logger) const {
  scheduler::Settings all = KEELSON_TRY(settings(overrides));
  all.logger = std::move(logger);
  return scheduler::Scheduler::open(name, std::move(all));
}

}  // namespace keelson::cli
