#include "session.h"

#include <algorithm>
#include <cerrno>

#include <keelson/core/log.h>
#include <keelson/core/text.h>

#include "status.h"

namespace keelson::detail {
namespace {

constexpr std::size_t max_remembered_warnings = 256;

Result<net::Headers> identity_headers(const Config& config) {
  net::Headers headers = {{"user-agent", config.user_agent}};
  const Impersonation& as = config.impersonate;
  if (as.user.empty()) {
    if (as.uid.empty() && as.groups.empty() && as.extra.empty()) return headers;
    return fail(Code::invalid, "impersonating a UID, groups or extras needs a user too");
  }
  add_impersonation(headers, as);
  return headers;
}

}  // namespace

void add_impersonation(net::Headers& headers, const Impersonation& as) {
  headers.push_back({"impersonate-user", as.user});
  if (!as.uid.empty()) headers.push_back({"impersonate-uid", as.uid});
  for (const std::string& group : as.groups) headers.push_back({"impersonate-group", group});
  for (const auto& [key, values] : as.extra) {
    for (const std::string& value : values) {
      headers.push_back({"impersonate-extra-" + net::percent_encode(key), value});
    }
  }
}

Session::Session(Config settings, net::HttpClient client)
    : config(std::move(settings)), http(std::move(client)), credentials(config, http) {}

Result<std::shared_ptr<Session>> Session::create(Config config) {
  const auto url = net::Url::parse(config.server);
  if (!url) return fail(url.error().during("read the server's address"));
  if (url->scheme == "socks5" || !url->user.empty() || url->target.find('?') != std::string::npos) {
    return fail(Code::invalid, "the server's address must be like https://host:port/prefix");
  }
  if (config.timeout.count() <= 0) return fail(Code::invalid, "the timeout must be above 0");
  KEELSON_TRY(config.http.proxy.choose(*url));
  if (config.user_agent.empty()) {
    config.user_agent =
        net::percent_encode(program_invocation_short_name) + " (linux) keelson/" KEELSON_VERSION;
  }
  if (config.field_manager.empty()) {
    const std::size_t end = std::min<std::size_t>(config.user_agent.find_first_of("/ "), 128);
    config.field_manager = config.user_agent.substr(0, end);
  }

  // The certificate is for the credentials to install.
  net::HttpClientOptions options = config.http;
  options.tls.certificate = options.tls.key = {};
  net::HttpClient http = KEELSON_TRY(net::HttpClient::create(std::move(options)));

  auto session = std::make_shared<Session>(std::move(config), std::move(http));
  session->base_url = url->origin() + url->target;
  while (session->base_url.ends_with('/')) session->base_url.pop_back();
  session->host = url->authority();
  session->headers = KEELSON_TRY(identity_headers(session->config));
  KEELSON_TRY(session->credentials.load_files());
  return session;
}

void Session::report_warnings(const net::Headers& response_headers) {
  for (const std::string& warning : parse_warnings(response_headers)) {
    if (config.on_warning) {
      config.on_warning(warning);
      continue;
    }
    std::unique_lock lock(warned_mutex_);
    if (warned_.size() >= max_remembered_warnings) warned_.clear();
    if (!warned_.insert(warning).second) continue;
    lock.unlock();
    log::warn("the API server warns", {{"warning", warning}});
  }
}

}  // namespace keelson::detail
