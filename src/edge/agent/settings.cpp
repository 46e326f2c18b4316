#include "agent/settings.h"

#include <cstdlib>
#include <filesystem>
#include <utility>

#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/net/http.h>

namespace keelson::edge::agent {
namespace {

constexpr int settings_format = 1;
constexpr std::size_t max_settings_bytes = std::size_t{64} << 10;
constexpr std::size_t min_secret_bytes = 32;
constexpr std::size_t max_secret_bytes = 4096;

std::string settings_path(const std::string& folder) { return folder + "/agent.json"; }

Result<std::string> read_secret_file(const std::string& path) {
  std::string secret = KEELSON_TRY(read_file(path, max_secret_bytes));
  // A key that is text stays the same key when an editor or a vault saves it again.
  if (const auto text = decode_text(secret)) secret = trim(*text);
  if (secret.size() < min_secret_bytes) {
    return fail(Code::invalid,
                "the store's key " + printable(path) +
                    " is shorter than 32 bytes: make one with `openssl rand -base64 32`");
  }
  return secret;
}

}  // namespace

std::string Settings::url() const {
  return net::Url{.scheme = "https", .host = setup.address, .port = setup.port}.origin();
}

Result<Settings> load_settings(const std::string& folder) {
  const std::string path = settings_path(folder);
  const auto text = read_text_file(path, max_settings_bytes);
  if (failed_with(text, Code::not_found)) {
    return fail(Code::not_found, "no node is set up in " + printable(folder) +
                                     ": run `keelson edge join`, or choose a folder with --dir");
  }
  const Json json = Json::parse(KEELSON_TRY(text)).value_or(Json());
  if (json["format"].int_or() > settings_format) {
    return fail(Code::invalid, "a newer Keelson wrote " + printable(path) + ": upgrade");
  }
  bool complete = json["port"].int_or() > 0 && std::in_range<std::uint16_t>(json["port"].int_or());
  const auto required = [&](std::string_view name) {
    complete = complete && !json[name].string_or().empty();
    return std::string(json[name].string_or());
  };
  Settings settings{.setup = {.folder = folder,
                              .node = required("node"),
                              .port = static_cast<std::uint16_t>(json["port"].int_or()),
                              .key_file = std::string(json["keyFile"].string_or()),
                              .cluster_network = json["clusterNetwork"].bool_or(),
                              .address = required("address")},
                    .authority = required("authority"),
                    .identity = {required("certificate"), required("privateKey")},
                    .kubelet_token = required("kubeletToken"),
                    .network_token = required("networkToken")};
  if (complete) return settings;
  return fail(Code::malformed,
              printable(path) + " is damaged: run `keelson edge join` again, without a token");
}

Result<> save_settings(const Settings& settings) {
  const Setup& setup = settings.setup;
  const Json json = Json::object({{"format", settings_format},
                                  {"node", setup.node},
                                  {"address", setup.address},
                                  {"port", setup.port},
                                  {"keyFile", setup.key_file},
                                  {"clusterNetwork", setup.cluster_network},
                                  {"authority", settings.authority},
                                  {"certificate", settings.identity.certificate},
                                  {"privateKey", settings.identity.private_key},
                                  {"kubeletToken", settings.kubelet_token},
                                  {"networkToken", settings.network_token}});
  return write_file(settings_path(setup.folder), json.pretty(2) + '\n');
}

Result<std::string> read_store_secret(const std::string& key_file) {
  if (const char* credentials = std::getenv("CREDENTIALS_DIRECTORY")) {
    auto secret = read_secret_file(std::string(credentials) + "/store-key");
    if (!failed_with(secret, Code::not_found)) return secret;
  }
  if (key_file.empty()) {
    return fail(Code::not_found,
                "the store has no key: give the systemd credential store-key, or --key-file");
  }
  std::string secret = KEELSON_TRY(read_secret_file(key_file));
  using std::filesystem::perms;
  std::error_code unknown;
  const perms mode = std::filesystem::status(key_file, unknown).permissions();
  if ((mode & (perms::group_all | perms::others_all)) != perms::none) {
    return fail(Code::invalid,
                "the store's key is open to other users: run chmod 600 " + printable(key_file));
  }
  return secret;
}

}  // namespace keelson::edge::agent
