#pragma once

#include <map>
#include <string>

#include "pool.h"

namespace keelson::net::detail {

/// The I/O thread with its pools. These methods are for the other threads: each posts to it.
class Transport {
 public:
  /// Checks the options, and starts the thread.
  [[nodiscard]] static Result<std::shared_ptr<Transport>> create(HttpClientOptions options);
  explicit Transport(HttpClientOptions options);
  ~Transport();

  [[nodiscard]] std::size_t stream_window() const { return options_.stream_window; }

  /// A request that can't be sent ends at once.
  void submit(const CallPtr& call);
  void abandon(const CallPtr& call);
  void consumed(const CallPtr& call, std::size_t bytes);
  Result<> set_tls(const TlsOptions& tls);

 private:
  using PoolKey = std::pair<std::string, Lane>;

  Result<Pool*> pool_for(const Call& call);

  const HttpClientOptions options_;
  EventLoop loop_;
  std::atomic<bool> tls_was_set_ = false;
  TlsContext tls_;
  std::string server_name_;
  std::map<PoolKey, Pool> pools_;
};

}  // namespace keelson::net::detail
