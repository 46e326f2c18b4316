#include "compose/endpoint.h"

#include <filesystem>

#include <keelson/core/environment.h>
#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "compose/labels.h"

namespace keelson::scheduler::compose {
namespace {

constexpr std::string_view usual_socket = "/var/run/docker.sock";

Result<Json> read_json_file(const std::string& path) {
  const auto text = read_text_file(path, std::size_t{4} << 20);
  if (failed_with(text, Code::not_found) || (text && trim(*text).empty())) return Json();
  Result<Json> json = text.and_then(Json::parse);
  if (json) return json;
  const Code code = text ? Code::invalid : json.error().code;
  return fail(Error{code, json.error().message}.during("read " + printable(path)));
}

// What the environment or a context says.
struct Place {
  std::string host;
  std::string key_folder;  // Empty: no TLS.
  bool insecure = false;
};

Result<Place> context_place(const std::string& folder, const std::string& name) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator at(folder + "/contexts/meta", error), end; !error && at != end;
       at.increment(error)) {
    // Another context's broken file is none of our business.
    const Json meta = read_json_file(at->path() / "meta.json").value_or(Json());
    if (meta["Name"].string_or() != name) continue;
    const Json& docker = meta["Endpoints"]["docker"];
    Place place{text_of(docker["Host"]), {}, docker["SkipTLSVerify"].bool_or()};
    const fs::path keys = fs::path(folder) / "contexts/tls" / at->path().filename() / "docker";
    if (place.insecure || fs::exists(keys, error)) place.key_folder = keys;
    return place;
  }
  return fail(Code::not_found, "there is no readable Docker context " + quote(name) + " in " +
                                   printable(folder) + "; `docker context ls` lists them");
}

Result<Place> usual_place(const Settings& settings, const std::string& folder) {
  const auto given = settings.extra.find("context");
  std::string context = given != settings.extra.end() ? given->second : "";
  const std::string host = environment_variable("DOCKER_HOST");
  if (context.empty() && host.empty()) {
    context = environment_variable("DOCKER_CONTEXT");
    if (context.empty()) {
      context = text_of(KEELSON_TRY(read_docker_config(folder)).get("currentContext"));
    }
  }
  if (!context.empty() && context != "default") return context_place(folder, context);

  Place place{host.empty() ? "unix://" + std::string(usual_socket) : host};
  const bool verify = !environment_variable("DOCKER_TLS_VERIFY").empty();
  if (verify || !environment_variable("DOCKER_TLS").empty()) {
    const std::string keys = environment_variable("DOCKER_CERT_PATH");
    place.key_folder = keys.empty() ? folder : keys;
    place.insecure = !verify;
  }
  return place;
}

Result<net::TlsOptions> tls_of(const Settings& settings, const Place& place) {
  net::TlsOptions tls{settings.authority, settings.certificate, settings.key, settings.server_name,
                      settings.insecure || place.insecure};
  if (place.key_folder.empty()) return tls;
  for (const auto& [file, text] :
       {std::pair("/ca.pem", &tls.authority), std::pair("/cert.pem", &tls.certificate),
        std::pair("/key.pem", &tls.key)}) {
    if (!text->empty()) continue;
    auto read = read_text_file(place.key_folder + file);
    if (!failed_with(read, Code::not_found)) *text = KEELSON_TRY(std::move(read));
  }
  return tls;
}

// `rest` follows the `://`.
Result<net::Url> parse_host(const std::string& rest, std::uint16_t usual_port,
                            std::uint16_t given_port) {
  auto url = net::Url::parse("http://" + rest);
  if (!url) return fail(url.error().during("read the Docker engine's address"));
  const std::string authority = rest.substr(0, rest.find('/'));
  const std::size_t colon = authority.rfind(':');
  if (colon == std::string::npos || !parse_int(authority.substr(colon + 1))) url->port = usual_port;
  if (given_port != 0) url->port = given_port;
  return url;
}

Result<> aim_by_ssh(Endpoint& endpoint, const std::string& rest, std::uint16_t port) {
  const net::Url url = KEELSON_TRY(parse_host(rest, 0, port));
  if (!url.password.empty()) {
    return fail(Code::invalid, "an ssh:// address can't hold a password; use a key");
  }
  if (!url.user.empty()) endpoint.ssh_destination = {"-l", url.user};
  if (url.port != 0) endpoint.ssh_destination.push_back("-p" + std::to_string(url.port));
  endpoint.ssh_destination.insert(endpoint.ssh_destination.end(), {"--", url.host});
  endpoint.unix_socket = url.target == "/" ? usual_socket : url.target;
  return {};
}

}  // namespace

Result<Json> read_docker_config(const std::string& folder) {
  return read_json_file(folder + "/config.json");
}

Result<Endpoint> find_endpoint(const Settings& settings) {
  KEELSON_TRY(check_extra(settings, {"context"}));
  Endpoint endpoint{.url = "http://docker",
                    .api_version = environment_variable("DOCKER_API_VERSION"),
                    .config_folder = environment_variable("DOCKER_CONFIG")};
  if (endpoint.config_folder.empty())
    endpoint.config_folder = environment_variable("HOME") + "/.docker";
  for (const std::string& name : {environment_variable("COMPOSE_PROJECT_NAME"), settings.ns}) {
    if (!name.empty()) endpoint.project = name;
  }
  if (!settings.token.empty()) {
    endpoint.authorization = "Bearer " + settings.token;
  } else if (!settings.user.empty()) {
    endpoint.authorization = "Basic " + base64_encode(settings.user + ":" + settings.password);
  }
  if (!settings.server.empty() && settings.extra.contains("context")) {
    return fail(Code::invalid, "give either a server or a Docker context, not both");
  }

  const Place place = settings.server.empty()
                          ? KEELSON_TRY(usual_place(settings, endpoint.config_folder))
                          : Place{settings.server};
  const std::size_t mark = place.host.find("://");
  const std::string scheme = mark == std::string::npos ? "tcp" : place.host.substr(0, mark);
  const std::string rest = place.host.substr(mark == std::string::npos ? 0 : mark + 3);
  endpoint.server = place.host;
  if (scheme == "unix") {
    endpoint.unix_socket = rest.empty() ? usual_socket : rest;
    return endpoint;
  }
  if (scheme == "ssh") {
    KEELSON_TRY(aim_by_ssh(endpoint, rest, settings.port));
    return endpoint;
  }
  if ((scheme != "tcp" && scheme != "http" && scheme != "https") || rest.starts_with('/')) {
    return fail(Code::invalid, "a Docker engine's address starts with unix://, tcp:// or ssh://");
  }

  endpoint.tls = KEELSON_TRY(tls_of(settings, place));
  const bool secure = scheme == "https" || !place.key_folder.empty() || settings.insecure ||
                      !settings.authority.empty() || !settings.certificate.empty();
  const net::Url url = KEELSON_TRY(parse_host(rest, secure ? 2376 : 2375, settings.port));
  if (!url.user.empty()) {
    return fail(Code::invalid, "give the user and password apart from the engine's address");
  }
  const std::string address = url.authority() + (url.target == "/" ? "" : url.target);
  endpoint.server = "tcp://" + address;
  endpoint.url = (secure ? "https://" : "http://") + address;
  return endpoint;
}

}  // namespace keelson::scheduler::compose
