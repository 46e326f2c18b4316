#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <keelson/core/process.h>
#include <keelson/scheduler/adapter.h>

#include "compose/endpoint.h"

namespace keelson::scheduler::compose {

struct EngineRequest {
  std::string method = "GET";
  std::string path;  ///< Without the version, and already encoded.
  std::vector<std::pair<std::string, std::string>> query;
  std::string body;
  net::Headers headers;  ///< The body is JSON unless they say otherwise.
};

/// The Docker Engine API, in the engine's own version. Thread-safe. A status of 400 or more is an
/// error that carries the engine's message.
class Engine {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Engine>> create(Endpoint endpoint);
  ~Engine();

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

  /// An empty answer is null.
  [[nodiscard]] Result<Json> ask(const EngineRequest& request, const Call& call);
  /// Several at a time. The answers are in the order of the requests.
  [[nodiscard]] Result<std::vector<Result<Json>>> ask_all(
      const std::vector<EngineRequest>& requests, const Call& call);
  [[nodiscard]] Result<net::ResponseStream> open(const EngineRequest& request, const Call& call);

 private:
  Engine(Endpoint endpoint, net::HttpClient http, std::string tunnel_folder);

  Result<std::string> negotiate(const Call& call);
  Result<> keep_tunnel(const Call& call);
  [[nodiscard]] net::Request http_request(const EngineRequest& request, const std::string& prefix,
                                          const Call& call) const;
  Result<Json> answer_of(Result<net::Response> response);
  Failure unreachable(Error error);

  Endpoint endpoint_;
  net::HttpClient http_;
  std::string tunnel_folder_;
  std::mutex mutex_;
  std::string prefix_;  ///< `/v1.41`, until the engine is lost: it may come back upgraded.
  std::optional<Process> tunnel_;
};

/// `/containers/ID` and then `rest`.
[[nodiscard]] std::string container_path(const Json& id, std::string_view rest = {});

/// The `filters` parameter for things that have all of these labels, each `KEY` or `KEY=VALUE`.
[[nodiscard]] std::pair<std::string, std::string> with_labels(
    const std::vector<std::string>& labels);

/// For removals: the first error, but for what is already gone.
[[nodiscard]] Result<> all_gone(const Result<std::vector<Result<Json>>>& answers);

}  // namespace keelson::scheduler::compose
