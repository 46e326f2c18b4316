#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <keelson/api/core/v1.h>
#include <keelson/cache/cache.h>
#include <keelson/net/http_server.h>

namespace keelson::rollout {

/// Stands in for the program in each simulated pod of a namespace, at the pod's loopback address.
/// It loads whatever it is told at once.
class PodPrograms {
 public:
  struct Heard {
    std::string pod;
    std::string method;
    Json body;
    bool switched_while_routed = false;  ///< It replaced data of a pod that was Ready.
  };
  /// Answers in place of a pod's program, which then loads nothing. It runs under a lock.
  using Fault = std::function<std::optional<net::ServerResponse>(const Heard&)>;

  PodPrograms(Client client, std::string ns);

  [[nodiscard]] int port() const { return reservation_.port(); }
  void set_fault(Fault fault);

  [[nodiscard]] std::vector<Heard> heard() const;
  /// For each `signature customInfo`, how many pods that exist have it loaded.
  [[nodiscard]] std::map<std::string, int> loaded() const;

 private:
  void listen(const core::v1::Pod& pod);
  void close(const core::v1::Pod& pod);
  net::ServerResponse serve(const std::string& pod, const net::ServerRequest& request);

  Client client_;
  std::string ns_;
  net::HttpServer
      reservation_;  ///< Keeps the port from other tests, whose pods have our addresses.

  mutable std::mutex mutex_;
  Fault fault_;
  std::vector<Heard> heard_;
  std::map<std::string, Json> loaded_;  ///< By pod.

  std::map<std::string, net::HttpServer> servers_;  ///< By pod. For the subscription's thread.
  Cache<core::v1::Pod> pods_;
  Subscription subscription_;
};

}  // namespace keelson::rollout
