#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <keelson/runtime/admission.h>
#include <keelson/runtime/manager.h>

namespace keelson {

/// Certificates that the replicas issue and rotate among themselves. They need `get`, `create` and
/// `update` on the Secret, and `get` and `update` on the configurations.
struct IssuedCertificates {
  /// It is created if missing. One that holds other data is never overwritten. An empty namespace
  /// is the client's.
  Key secret;
  /// What the API server calls: `SERVICE.NAMESPACE.svc`, or the host of a `url`.
  std::vector<std::string> hosts;
  /// The webhook configurations, by name, in which every `caBundle` is kept up to date.
  std::vector<std::string> validating;
  std::vector<std::string> mutating;
  /// Certificates are replaced half way through it. At least four times `overlap`.
  std::chrono::seconds lifetime = std::chrono::hours(24 * 90);
  /// How long a new authority is trusted before it is used, and an old one after. At least twice
  /// `WebhookOptions::check_every`.
  Duration overlap = std::chrono::minutes(5);
};

/// PEM files that someone else rotates, and whose authority they publish.
struct CertificateFiles {
  std::string certificate;
  std::string key;
};

struct WebhookOptions {
  std::string address = ":9443";  ///< Written as `ManagerOptions::address` is.
  /// Set exactly one of these two.
  std::optional<IssuedCertificates> issue;
  std::optional<CertificateFiles> files;
  /// How often the files, or the Secret and the configurations, are read.
  Duration check_every = std::chrono::seconds(5);
  /// PEM. If set, a caller needs a certificate issued by it. Otherwise anyone who can reach the
  /// port can call the handlers, and claim to be any user.
  std::string client_authority;
  /// How long to go on answering after the manager is told to stop, while a Service learns of it.
  Duration shutdown_delay = std::chrono::seconds(5);
  std::size_t max_connections = 512;  ///< And so the most handlers that run at once.
  std::size_t max_request_bytes = std::size_t{8} << 20;
};

/// Says where webhooks are served. Cheap to copy and thread-safe, and it may outlive the manager.
class WebhookServer {
 public:
  /// Such as `https://127.0.0.1:9443` while they are served, and otherwise empty.
  [[nodiscard]] std::string url() const;

 private:
  friend WebhookServer serve_webhooks(Manager&, Webhooks, WebhookOptions);
  class State;
  explicit WebhookServer(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// Has `manager` serve `webhooks` over TLS once its caches are synced, on a standby too. Call it
/// before `run`. The manager is ready only while it serves with a certificate that hasn't expired.
/// `run` fails if the options are wrong or the first certificate can't be had; later trouble is
/// logged, and the last good certificate stays.
WebhookServer serve_webhooks(Manager& manager, Webhooks webhooks, WebhookOptions options);

}  // namespace keelson
