#include "connection.h"

#include <algorithm>
#include <ctime>

#include <fmt/format.h>

#include <keelson/core/age.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/version.h>

namespace keelson::cli::doctor {
namespace {

constexpr int tested_minor = 34;
// The first with the v1 of EndpointSlices and PodDisruptionBudgets.
constexpr int oldest_minor = 21;
constexpr std::chrono::days expiry_notice{7};
constexpr std::chrono::seconds tolerable_skew{5};

}  // namespace

Finding judge_refusal(const Error& error) {
  const auto says = [&](std::string_view words) {
    return error.message.find(words) != std::string::npos;
  };
  if (error.code == Code::unauthorized || error.code == Code::forbidden) {
    return {Verdict::failed, "credentials", error.message,
            "log in again, or choose another user with --context"};
  }
  if (says("certificate") || says("TLS")) {
    return {Verdict::failed, "tls", error.message,
            "compare the kubeconfig's server, certificate-authority and tls-server-name with what "
            "the cluster's administrator gave you"};
  }
  if (error.status != 0 || error.code == Code::malformed) {
    return {Verdict::failed, "connection", error.message,
            "make sure that this address is a Kubernetes API server's, and that it is healthy"};
  }
  return {Verdict::failed, "connection", error.message,
          error.code == Code::timeout
              ? "look for a firewall, a VPN or an HTTPS_PROXY in the way, or raise --timeout"
              : "start the server, or choose another with --context or --kubeconfig"};
}

Finding judge_tls(const Config& config) {
  if (config.server.starts_with("http://")) {
    return {Verdict::warning, "tls", "the connection is not encrypted",
            "use an https:// address, unless this is a proxy on your own machine"};
  }
  if (config.http.tls.insecure) {
    return {Verdict::warning, "tls", "the server's certificate is not verified",
            "replace insecure-skip-tls-verify with the cluster's certificate-authority"};
  }
  return {Verdict::ok, "tls", "the server's certificate is trusted"};
}

std::optional<Time> token_expiry(std::string_view token) {
  const std::vector<std::string_view> parts = split(token, '.');
  if (parts.size() != 3) return std::nullopt;
  std::string claims(parts[1]);
  std::ranges::replace(claims, '-', '+');
  std::ranges::replace(claims, '_', '/');
  const Json json = Json::parse(base64_decode(claims).value_or("")).value_or(Json());
  // `Time` ends in 2262.
  const std::int64_t seconds = std::min<std::int64_t>(json["exp"].int_or(), 9'000'000'000);
  if (seconds <= 0) return std::nullopt;
  return Time(std::chrono::seconds(seconds));
}

Finding judge_expiry(std::string_view what, Time expiry, Time now) {
  const std::string fix = "get a new one from the cluster's administrator or login tool";
  if (expiry <= now) {
    return {Verdict::failed, "credentials",
            fmt::format("{} expired at {}", what, format_time(expiry)), fix};
  }
  const bool soon = expiry < now + expiry_notice;
  return {soon ? Verdict::warning : Verdict::ok, "credentials",
          fmt::format("{} expires in {}", what, format_age(expiry - now)), soon ? fix : ""};
}

Finding judge_version(std::string_view version) {
  const auto parsed = scheduler::Version::parse(version);
  if (!parsed) {
    return {Verdict::failed, "version", "the server gives its version as " + quote(version),
            "make sure that this address is a Kubernetes API server's"};
  }
  const std::string name = fmt::format("Kubernetes {}", truncate(version, 64));
  const scheduler::Version release{parsed->major, parsed->minor};
  if (release == scheduler::Version{1, tested_minor}) return {Verdict::ok, "version", name};
  const std::string upgrade = fmt::format("upgrade the cluster to 1.{}", tested_minor);
  if (release < scheduler::Version{1, oldest_minor}) {
    return {Verdict::failed, "version", name + " lacks kinds that Keelson needs", upgrade};
  }
  return {Verdict::warning, "version",
          fmt::format("{}, and this Keelson is tested on 1.{} alone", name, tested_minor),
          release < scheduler::Version{1, tested_minor}
              ? upgrade + ", or try a rollout with a resize on a spare cluster first"
              : "upgrade Keelson, or try it on a spare cluster first"};
}

std::optional<Time> parse_http_date(std::string_view text) {
  std::tm fields{};
  const std::string terminated(text);
  if (strptime(terminated.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &fields) == nullptr ||
      fields.tm_year < 70 || fields.tm_year > 300) {
    return std::nullopt;
  }
  return std::chrono::system_clock::from_time_t(timegm(&fields));
}

Finding judge_clock(Time server, Time asked, Time answered) {
  // The server's time is cut to a second.
  const Duration ahead = asked - (server + std::chrono::seconds(1));
  const Duration behind = server - answered;
  if (std::max(ahead, behind) <= tolerable_skew) {
    return {Verdict::ok, "clock", "this machine's agrees with the server's"};
  }
  return {Verdict::warning, "clock",
          fmt::format("this machine's is {} {} the server's", format_age(std::max(ahead, behind)),
                      ahead > behind ? "ahead of" : "behind"),
          "keep both on NTP: minReadySeconds, deadlines and certificates compare them"};
}

}  // namespace keelson::cli::doctor
