#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/result.h>
#include <keelson/net/http_client.h>

namespace keelson {

/// A program that prints an ExecCredential. It runs without a shell, on the thread of the request
/// that needs it, and again when its credential expires or is refused.
struct ExecPlugin {
  std::string api_version = "client.authentication.k8s.io/v1";
  std::string command;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;
  std::string install_hint;
  std::string interactive_mode = "Never";  ///< Or `IfAvailable`, or `Always`.
  bool provide_cluster_info = false;
  Json cluster_config;  ///< The cluster's `client.authentication.k8s.io/exec` extension.
};

struct Impersonation {
  std::string user;
  std::string uid;
  std::vector<std::string> groups;
  std::map<std::string, std::vector<std::string>> extra;
};

/// What `kubectl`'s flags of the same names override. Empty means not given.
struct ConfigOverrides {
  std::string kubeconfig;  ///< One file, which must exist, in place of `KUBECONFIG`.
  std::string context;
  std::string ns;
  std::string server;
};

/// Where a cluster is, who we are there, and how to talk to it. It holds secrets: don't log it.
struct Config {
  std::string server;          ///< `https://host:port`, perhaps with a path prefix.
  std::string ns = "default";  ///< The context's or the pod's namespace.
  std::string context;         ///< The context that this came from, if any.

  net::HttpClientOptions http;  ///< TLS, proxies, and the limits of connections.

  /// If set, these replace `http.tls.certificate` and `key`, and are reread like `token_file`.
  std::string certificate_file;
  std::string key_file;
  std::string token;
  std::string token_file;  ///< Wins over `token`. Reread after `reread_after`, and after a 401.
  std::chrono::milliseconds reread_after = std::chrono::minutes(1);
  std::string username;
  std::string password;
  std::optional<ExecPlugin> exec;  ///< Used if there is no token, password or certificate.
  Impersonation impersonate;

  std::string user_agent;     ///< Empty: `PROGRAM (linux) keelson/VERSION`.
  std::string field_manager;  ///< Empty: the user agent up to its first `/` or space.
  bool protobuf = true;       ///< Read built-in kinds as protobuf.
  /// For one call with its retries, or one page of a list. Watches have their own.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  int max_retries = 10;
  /// Gets each `Warning` header, on the calling thread. Empty: each distinct one is logged once.
  std::function<void(std::string_view)> on_warning;

  /// As `kubectl` does: `KUBECONFIG`, else `~/.kube/config`, else the pod's service account.
  [[nodiscard]] static Result<Config> load(const ConfigOverrides& overrides = {});

  /// Merges kubeconfig files. The first to define a name wins, and missing files are skipped.
  [[nodiscard]] static Result<Config> from_files(const std::vector<std::string>& paths,
                                                 const ConfigOverrides& overrides = {});

  /// Reads the text of a kubeconfig, whose relative paths start at `directory`.
  [[nodiscard]] static Result<Config> from_text(std::string_view text,
                                                const std::string& directory = ".",
                                                const ConfigOverrides& overrides = {});

  /// From `KUBERNETES_SERVICE_HOST`, `KUBERNETES_SERVICE_PORT` and the mounted service account.
  [[nodiscard]] static Result<Config> in_cluster(
      const std::string& directory = "/var/run/secrets/kubernetes.io/serviceaccount");
};

}  // namespace keelson
