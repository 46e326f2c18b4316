#include "agent/setup.h"

#include <filesystem>

#include <keelson/core/file.h>
#include <keelson/core/folder.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>
#include <keelson/net/http_client.h>

#include "agent/cipher.h"
#include "agent/settings.h"

namespace keelson::edge::agent {
namespace {

/// Nothing could renew it during an outage, and it never leaves the machine.
constexpr std::chrono::hours local_certificate_lifetime{24 * 365 * 50};

Result<> ensure_key(const std::filesystem::path& file) {
  std::error_code unknown;
  if (!std::filesystem::exists(file, unknown)) {
    KEELSON_TRY(make_private_folder(file.parent_path()));
    KEELSON_TRY(write_file(file, KEELSON_TRY(random_secret()) + '\n'));
    KEELSON_TRY(sync_folder(file.parent_path()));
  }
  KEELSON_TRY(read_store_secret(file));
  return {};
}

Result<> issue_local_certificate(Settings& settings) {
  const net::Identity authority =
      KEELSON_TRY(net::create_authority("keelson-edge-local", local_certificate_lifetime));
  settings.authority = authority.certificate;
  settings.identity =
      KEELSON_TRY(net::issue_certificate(authority, {.common_name = "keelson-edge-agent",
                                                     .hosts = {settings.setup.address},
                                                     .server = true,
                                                     .lifetime = local_certificate_lifetime}));
  return {};
}

Result<> write_kubeconfig(const Settings& settings, const std::string& user,
                          const std::string& token) {
  const auto only = [](const std::string& name, std::string_view field, const Json& value) {
    return Json::array({Json::object({{"name", name}, {field, value}})});
  };
  const Json cluster =
      Json::object({{"server", settings.url()},
                    {"certificate-authority-data", base64_encode(settings.authority)}});
  const Json context = Json::object({{"cluster", "edge"}, {"user", user}});
  const Json config = Json::object({{"apiVersion", "v1"},
                                    {"kind", "Config"},
                                    {"clusters", only("edge", "cluster", cluster)},
                                    {"users", only(user, "user", Json::object({{"token", token}}))},
                                    {"contexts", only("edge", "context", context)},
                                    {"current-context", "edge"}});
  return write_file(settings.setup.folder + '/' + user + ".kubeconfig", to_yaml(config));
}

}  // namespace

Result<> set_up(const Setup& setup) {
  KEELSON_TRY(make_private_folder(setup.folder));
  const auto earlier = load_settings(setup.folder);
  if (!earlier && !failed_with(earlier, Code::not_found) &&
      !failed_with(earlier, Code::malformed)) {
    return fail(earlier.error());
  }
  Settings settings = earlier.value_or(Settings());
  settings.setup = setup;
  if (!setup.key_file.empty()) {
    settings.setup.key_file = std::filesystem::absolute(setup.key_file);
    KEELSON_TRY(ensure_key(settings.setup.key_file));
  }
  if (!earlier) {
    settings.kubelet_token = KEELSON_TRY(random_secret());
    settings.network_token = KEELSON_TRY(random_secret());
  }
  if (!earlier || earlier->setup.address != setup.address) {
    KEELSON_TRY(issue_local_certificate(settings));
  }
  KEELSON_TRY(save_settings(settings));
  KEELSON_TRY(write_kubeconfig(settings, "kubelet", settings.kubelet_token));
  KEELSON_TRY(write_kubeconfig(settings, "kube-proxy", settings.network_token));
  KEELSON_TRY(write_kubeconfig(settings, "dns", settings.network_token));
  return sync_folder(setup.folder);
}

Result<Json> ask_status(const std::string& folder) {
  const Settings settings = KEELSON_TRY(load_settings(folder));
  const auto client =
      KEELSON_TRY(net::HttpClient::create({.tls = {.authority = settings.authority}}));
  const auto response =
      client.send({.url = settings.url() + status_path,
                   .headers = {{"Authorization", "Bearer " + settings.kubelet_token}},
                   .deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10)});
  if (response && response->status == 200) return Json::parse(response->body);
  return fail(Code::unavailable, "the agent doesn't answer at " + settings.url() + " (" +
                                     (response ? "status " + std::to_string(response->status)
                                               : response.error().message) +
                                     "): start or restart `keelson edge agent`");
}

}  // namespace keelson::edge::agent
