#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include <keelson/client/config.h>

#include "exec_plugin.h"

namespace keelson::detail {

/// Keeps a client's token and certificate fresh. Thread-safe; one thread refreshes at a time.
class Credentials {
 public:
  struct Current {
    std::string authorization;     ///< The header's value, or empty.
    std::uint64_t generation = 0;  ///< Changes when the token or the certificate does.
  };

  /// Both must outlive this.
  Credentials(const Config& config, const net::HttpClient& http);

  /// Reads and checks files now, so that a mistake shows at the start. It runs no plugin.
  Result<> load_files();

  Result<Current> get(const std::stop_token& stop, net::Deadline deadline);

  /// The server has refused that generation, so the next `get` looks for another.
  void refused(std::uint64_t generation);

 private:
  [[nodiscard]] Result<Credential> read_files() const;
  [[nodiscard]] Result<> install_certificate(const Credential& fresh) const;
  [[nodiscard]] bool stale() const;
  void refresh(std::unique_lock<std::mutex>& lock, const std::stop_token& stop);

  const Config& config_;
  const net::HttpClient& http_;
  const bool uses_plugin_;

  std::mutex mutex_;
  std::condition_variable_any refreshed_;
  bool refreshing_ = false;
  Credential credential_;
  std::uint64_t generation_ = 0;
  Instant good_until_;
  Instant refreshed_in_vain_;
  Result<> state_;
};

}  // namespace keelson::detail
