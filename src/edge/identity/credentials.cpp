#include "identity/credentials.h"

#include <keelson/core/file.h>
#include <keelson/core/folder.h>
#include <keelson/core/json.h>
#include <keelson/core/text.h>

namespace keelson::edge {
namespace {

std::string credentials_path(const std::string& folder) { return folder + "/identity.json"; }

}  // namespace

Result<Credentials> load_credentials(const std::string& folder) {
  const std::string path = credentials_path(folder);
  const Result<std::string> text = read_text_file(path, 1 << 20);
  if (failed_with(text, Code::not_found)) {
    return fail(Code::not_found, "no node has joined in " + printable(folder) +
                                     ". Run `keelson edge join`, or give its folder with --dir");
  }
  // The parser's error might quote the key.
  const Json json = Json::parse(KEELSON_TRY(text)).value_or(Json());
  if (json["format"].int_or() > 1) {
    return fail(Code::invalid, printable(path) + " is from a newer Keelson. Upgrade this one");
  }
  const auto field = [&](std::string_view key) { return std::string(json[key].string_or()); };
  Credentials credentials{
      field("node"), {}, field("authority"), {field("certificate"), field("key")}};
  for (const Json& hub : json["hubs"].items()) credentials.hubs.emplace_back(hub.string_or());
  if (json["format"] != 1 || credentials.node.empty() ||
      !net::check_issued_by(credentials.identity, credentials.authority)) {
    return fail(Code::invalid, printable(path) +
                                   " is damaged. Restore it, or join again with a "
                                   "token from `keelson edge enrol --again`");
  }
  return credentials;
}

Result<> save_credentials(const std::string& folder, const Credentials& credentials) {
  const Json json =
      Json::object({{"format", 1},
                    {"node", credentials.node},
                    {"hubs", Json::Items(credentials.hubs.begin(), credentials.hubs.end())},
                    {"authority", credentials.authority},
                    {"certificate", credentials.identity.certificate},
                    {"key", credentials.identity.private_key}});
  KEELSON_TRY(write_file(credentials_path(folder), json.pretty(2) + '\n'));
  return sync_folder(folder);
}

Result<std::vector<Endpoint>> parse_hubs(const std::vector<std::string>& hubs) {
  if (hubs.empty()) return fail(Code::invalid, "no hub is named. Give its HOST:PORT");
  std::vector<Endpoint> endpoints;
  endpoints.reserve(hubs.size());
  for (const auto& hub : hubs)
    endpoints.push_back(KEELSON_TRY(Endpoint::parse(hub, default_hub_port)));
  return endpoints;
}

}  // namespace keelson::edge
