#pragma once

#include <mutex>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/net/http_server.h>

#include "surroundings.h"

namespace keelson::test {

inline net::ServerResponse reply(std::string body = R"({"kind":"Widget","apiVersion":"a/v1"})") {
  return {.content_type = "application/json", .body = std::move(body)};
}

inline net::ServerResponse refusal(int status, net::Headers headers = {}) {
  return {status, "application/json", R"({"kind":"Status","message":"no"})", std::move(headers)};
}

/// Gives the answers that a real API server can't be made to give, and remembers the requests.
class ScriptedServer {
 public:
  /// The second argument counts requests from 0.
  using Script = std::function<net::ServerResponse(const net::ServerRequest&, std::size_t)>;

  explicit ScriptedServer(Script script)
      : script_(std::move(script)),
        server_(must(net::HttpServer::start({.max_connections = 300}, [this](const auto& request) {
          std::unique_lock lock(mutex_);
          const std::size_t number = requests_.size();
          requests_.push_back(request);
          lock.unlock();
          return script_(request, number);
        }))) {}

  /// Gives these in turn, and then the last for ever.
  explicit ScriptedServer(const std::vector<net::ServerResponse>& answers)
      : ScriptedServer([answers](const net::ServerRequest&, std::size_t number) {
          return answers[std::min(number, answers.size() - 1)];
        }) {}

  /// `config.server` is taken as a path prefix.
  [[nodiscard]] Client client(Config config = {}) const {
    config.server = server_.url() + config.server;
    return must(Client::create(std::move(config)));
  }

  [[nodiscard]] std::vector<net::ServerRequest> requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
  }

  [[nodiscard]] std::string last_header(std::string_view name) const {
    return std::string(net::find_header(requests().back().headers, name));
  }

 private:
  Script script_;
  mutable std::mutex mutex_;
  std::vector<net::ServerRequest> requests_;
  net::HttpServer server_;
};

}  // namespace keelson::test
