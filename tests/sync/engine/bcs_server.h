#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/net/http_server.h>

namespace keelson::test {

/// BCS storage and a BCS IP service on loopback, with their habits: a failure has status 200, so
/// has a missing row, JSON comes back reordered, and a batch DELETE without a body deletes all.
class BcsServer {
 public:
  explicit BcsServer(net::HttpServerOptions options = {});

  [[nodiscard]] std::string url() const { return server_->url(); }

  /// The `data` of each row by its path after `/bcsstorage/v1/`, without Keelson's notes.
  [[nodiscard]] std::map<std::string, Json> rows();
  void set_row(const std::string& path, Json data);
  [[nodiscard]] std::vector<Json> events();
  /// PUTs and DELETEs that succeeded, without those of notes.
  [[nodiscard]] int writes();
  /// Makes every nth write of a row fail. 0: none.
  void fail_every(int nth);
  /// The IP service's whole reply for a path with its query.
  void set_reply(const std::string& target, Json reply);

 private:
  [[nodiscard]] Json answer(const net::ServerRequest& request);
  [[nodiscard]] Json answer_for_many(const net::ServerRequest& request,
                                     const std::vector<std::string_view>& parts);

  std::mutex mutex_;
  std::map<std::string, Json> rows_;
  std::map<std::string, Json> replies_;
  std::vector<Json> events_;
  int writes_ = 0;
  int attempts_ = 0;
  int fail_every_ = 0;
  std::optional<net::HttpServer> server_;
};

}  // namespace keelson::test
