#include <mutex>

#include <keelson/core/backoff.h>
#include <keelson/core/file.h>
#include <keelson/core/log.h>
#include <keelson/runtime/webhooks.h>

#include "certificate_keeper.h"
#include "client_metrics.h"
#include "probes.h"
#include "webhook_endpoint.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;

Result<> check_webhook_options(const WebhookOptions& options) {
  const auto refuse = [](const char* why) { return fail(Code::invalid, why); };
  if (options.issue.has_value() == options.files.has_value()) {
    return refuse("set either issue or files, to say where the certificate comes from");
  }
  if (options.check_every <= 0s) return refuse("check_every must be above zero");
  if (!options.issue) return {};
  const IssuedCertificates& issue = *options.issue;
  if (issue.secret.name.empty() || issue.hosts.empty()) {
    return refuse("issued certificates need the name of a Secret, and at least one host");
  }
  if (issue.lifetime > 24h * 36'500) return refuse("lifetime must be at most 100 years");
  if (issue.overlap / 2 < options.check_every || Duration(issue.lifetime) / 4 < issue.overlap) {
    return refuse("overlap must be at least twice check_every, and at most a quarter of lifetime");
  }
  return {};
}

Result<net::Identity> read_certificate_files(const CertificateFiles& files) {
  constexpr std::size_t limit = std::size_t{1} << 20;
  std::string certificate = KEELSON_TRY(read_text_file(files.certificate, limit));
  std::string key = KEELSON_TRY(read_text_file(files.key, limit));
  return net::Identity{std::move(certificate), std::move(key)};
}

// Another replica got there first.
bool lost_a_race(const Result<>& result) {
  return failed_with(result, Code::conflict) || failed_with(result, Code::already_exists);
}

bool may_clear_up(const Result<>& result) {
  return lost_a_race(result) || failed_with(result, Code::unavailable) ||
         failed_with(result, Code::timeout) || failed_with(result, Code::too_many_requests);
}

}  // namespace

class WebhookServer::State {
 public:
  State(const Manager& manager, Webhooks webhooks, WebhookOptions options)
      : options_(std::move(options)),
        endpoint_(std::move(webhooks), manager.metrics()),
        expiry_gauge_(manager.metrics().gauge("webhook_certificate_expiry_timestamp_seconds",
                                              "When the certificate being served expires.")) {
    if (!options_.issue) return;
    // Free of the leader's guard: a standby needs a certificate too.
    const Client unguarded = manager.client().with_own_hooks();
    request_hook_ = detail::report_requests(unguarded, manager.metrics());
    keeper_.emplace(unguarded, *options_.issue);
  }

  Result<> run(const std::stop_token& stop) {
    KEELSON_TRY(check_webhook_options(options_));
    net::HttpServerOptions listening = KEELSON_TRY(detail::listening_on(options_.address));
    net::Identity served = KEELSON_TRY(first_identity(stop));
    listening.certificate = served.certificate;
    listening.key = served.private_key;
    listening.client_authority = options_.client_authority;
    listening.max_connections = options_.max_connections;
    listening.max_body_bytes = options_.max_request_bytes;
    // Longer than the API server's 90 s, so that we never close a connection as it is reused.
    listening.idle_timeout = 120s;
    net::HttpServer server = KEELSON_TRY(net::HttpServer::start(
        std::move(listening), [this, stop](const net::ServerRequest& request) {
          net::ServerResponse response = endpoint_.answer(request);
          // Sends the API server to another replica.
          response.close = stop.stop_requested();
          return response;
        }));
    announce(server.url(), served);

    while (Clock::system().sleep_for(options_.check_every, stop)) {
      net::Identity latest = served;
      Result<> result = refresh(latest, stop);
      if (latest.certificate != served.certificate || latest.private_key != served.private_key) {
        if (auto taken = server.set_certificate(latest.certificate, latest.private_key)) {
          served = std::move(latest);
          announce(server.url(), served);
        } else {
          result = std::move(taken);
        }
      }
      if (!stop.stop_requested()) report(result);
    }
    set_status("", Time());
    Clock::system().sleep_for(options_.shutdown_delay);
    return {};
  }

  [[nodiscard]] std::string url() const {
    const std::lock_guard lock(mutex_);
    return url_;
  }

  [[nodiscard]] Result<> ready() const {
    const std::lock_guard lock(mutex_);
    if (url_.empty()) return fail(Code::unavailable, "the webhooks aren't being served");
    if (expiry_ > Clock::system().wall()) return {};
    return fail(Code::expired, "the webhooks' certificate expired at " + format_time(expiry_));
  }

 private:
  /// May change `identity` even if it fails.
  Result<> refresh(net::Identity& identity, const std::stop_token& stop) {
    if (!keeper_) {
      identity = KEELSON_TRY(read_certificate_files(*options_.files));
      return {};
    }
    Result<> result = keeper_->check(stop);
    identity = keeper_->identity();
    return result;
  }

  Result<net::Identity> first_identity(const std::stop_token& stop) {
    constexpr Backoff pauses{.initial = 50ms, .limit = 5s};
    for (int failures = 1;; ++failures) {
      net::Identity identity;
      const Result<> result = refresh(identity, stop);
      if (result) return identity;
      if (!may_clear_up(result)) return fail(result.error());
      report(result);
      if (!Clock::system().sleep_for(pauses.delay(failures), stop)) {
        return fail(Code::cancelled, "cancelled");
      }
    }
  }

  void report(const Result<>& result) {
    std::string trouble = result || lost_a_race(result) ? "" : result.error().text();
    if (!trouble.empty() && trouble != last_trouble_) {
      log::warn("can't keep the webhooks' certificate up to date", {{"error", trouble}});
    }
    last_trouble_ = std::move(trouble);
  }

  void announce(const std::string& url, const net::Identity& identity) {
    const Time expiry = net::certificate_expiry(identity.certificate).value_or(Time());
    expiry_gauge_.set(std::chrono::duration<double>(expiry.time_since_epoch()).count());
    set_status(url, expiry);
    log::info("serving webhooks", {{"url", url}, {"certificate_expiry", format_time(expiry)}});
  }

  void set_status(std::string url, Time expiry) {
    const std::lock_guard lock(mutex_);
    url_ = std::move(url);
    expiry_ = expiry;
  }

  const WebhookOptions options_;
  const detail::WebhookEndpoint endpoint_;
  const Gauge expiry_gauge_;
  Hook request_hook_;
  std::optional<detail::CertificateKeeper> keeper_;
  std::string last_trouble_;

  mutable std::mutex mutex_;
  std::string url_;
  Time expiry_;
};

std::string WebhookServer::url() const { return state_->url(); }

WebhookServer serve_webhooks(Manager& manager, Webhooks webhooks, WebhookOptions options) {
  auto state =
      std::make_shared<WebhookServer::State>(manager, std::move(webhooks), std::move(options));
  manager.add_task(
      "webhooks", [state](std::stop_token stop) { return state->run(stop); },
      Manager::Runs::everywhere);
  manager.add_ready_check("webhooks", [state] { return state->ready(); });
  return WebhookServer(std::move(state));
}

}  // namespace keelson
