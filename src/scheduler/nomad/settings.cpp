#include "settings.h"

#include <filesystem>

#include <keelson/core/environment.h>
#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/adapter.h>

#include "server_url.h"

namespace keelson::scheduler::nomad {
namespace {

Result<std::string> pem_named_by(const char* name, const std::string& path) {
  if (path.empty()) return "";
  auto text = read_text_file(path, std::size_t{4} << 20);
  if (!text) return fail(Code::invalid, std::string(name) + ": " + text.error().text());
  return text;
}

Result<std::string> authority_from_environment() {
  const std::string file = environment_variable("NOMAD_CACERT");
  const std::string folder = environment_variable("NOMAD_CAPATH");
  if (!file.empty() || folder.empty()) return pem_named_by("NOMAD_CACERT", file);
  std::string all;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (!entry.is_regular_file(error)) continue;
    all += KEELSON_TRY(pem_named_by("NOMAD_CAPATH", entry.path())) + "\n";
  }
  if (all.empty()) return fail(Code::invalid, "NOMAD_CAPATH: no file in " + quote(folder));
  return all;
}

Result<Settings> with_environment(Settings settings) {
  const auto fill = [](std::string& field, std::string value) {
    if (field.empty()) field = std::move(value);
  };
  fill(settings.server, environment_variable("NOMAD_ADDR"));
  fill(settings.server, "http://127.0.0.1:4646");
  fill(settings.token, environment_variable("NOMAD_TOKEN"));
  fill(settings.server_name, environment_variable("NOMAD_TLS_SERVER_NAME"));
  fill(settings.ns, environment_variable("NOMAD_NAMESPACE"));
  fill(settings.extra["region"], environment_variable("NOMAD_REGION"));
  if (const std::string auth = environment_variable("NOMAD_HTTP_AUTH"); settings.user.empty()) {
    const std::size_t colon = auth.find(':');
    settings.user = auth.substr(0, colon);
    if (colon != std::string::npos) settings.password = auth.substr(colon + 1);
  }
  if (settings.authority.empty()) {
    settings.authority = KEELSON_TRY(authority_from_environment());
    const std::string skip = to_lower(environment_variable("NOMAD_SKIP_VERIFY"));
    settings.insecure = settings.insecure || skip == "1" || skip == "t" || skip == "true";
  }
  if (settings.certificate.empty()) {
    settings.certificate =
        KEELSON_TRY(pem_named_by("NOMAD_CLIENT_CERT", environment_variable("NOMAD_CLIENT_CERT")));
    settings.key =
        KEELSON_TRY(pem_named_by("NOMAD_CLIENT_KEY", environment_variable("NOMAD_CLIENT_KEY")));
  }
  return settings;
}

}  // namespace

Result<Endpoint> resolve_endpoint(const Settings& settings) {
  KEELSON_TRY(check_extra(settings, {"mhz_per_core", "region"}));
  Settings all = settings.server.empty() ? KEELSON_TRY(with_environment(settings)) : settings;

  Endpoint endpoint{.region = all.extra["region"]};
  endpoint.http.proxy = net::ProxyOptions::from_environment();
  endpoint.http.tls = {all.authority, all.certificate, all.key, all.server_name, all.insecure};
  const bool tls = !all.authority.empty() || !all.certificate.empty();
  const net::Url url = KEELSON_TRY(server_url(all.server, tls ? "https" : "http", all.port));
  endpoint.server = url.origin() + url.target;
  if (!all.ns.empty() && all.ns != all_namespaces) endpoint.ns = all.ns;

  const std::string token(trim(all.token));
  if (printable(token) != token) return fail(Code::invalid, "the token holds a control character");
  if (!token.empty()) endpoint.headers.push_back({"X-Nomad-Token", token});
  if (!all.user.empty() || !url.user.empty()) {
    const std::string pair =
        all.user.empty() ? url.user + ":" + url.password : all.user + ":" + all.password;
    endpoint.headers.push_back({"Authorization", "Basic " + base64_encode(pair)});
  }
  if (const std::string& mhz = all.extra["mhz_per_core"]; !mhz.empty()) {
    endpoint.mhz_per_core = parse_int(mhz).value_or(0);
    if (endpoint.mhz_per_core < 1 || endpoint.mhz_per_core > 1'000'000) {
      return fail(Code::invalid, "mhz_per_core must be a number such as 2400, not " + quote(mhz));
    }
  }
  return endpoint;
}

}  // namespace keelson::scheduler::nomad
