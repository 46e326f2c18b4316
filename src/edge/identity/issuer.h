#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include <keelson/core/clock.h>

#include "identity/authority.h"
#include "link/connection.h"

namespace keelson::edge {

/// Answers requests for certificates, one at a time on a thread of its own. Each is decided on the
/// record as the API server has it now. Thread-safe.
class Issuer {
 public:
  /// Of tokens, and of renewals. Strangers can't crowd out the nodes.
  static constexpr std::size_t max_waiting = 64;

  struct Options {
    std::string ns;
    Duration lifetime{};
    Clock* clock = nullptr;
    /// Whether this hub's cache has caught up with a join, so that the node can connect at once.
    std::function<bool(const Subject&)> is_known;
  };

  Issuer(const Client& client, Authority authority, Options options);

  /// False if too many wait. A refusal ends the connection.
  [[nodiscard]] bool submit(std::shared_ptr<Connection> from, CertificateWanted wanted);

  [[nodiscard]] std::uint64_t issued() const { return issued_; }
  [[nodiscard]] std::uint64_t refused() const { return refused_; }

 private:
  struct Errand {
    std::shared_ptr<Connection> from;
    CertificateWanted wanted;
  };

  void serve(const std::stop_token& stop);
  void answer(const Errand& errand, const std::stop_token& stop);
  Result<std::string> for_token(const CertificateWanted& wanted, const std::stop_token& stop);
  Result<std::string> for_renewal(const Subject& subject, std::string_view public_key,
                                  const std::stop_token& stop);

  Api<Object> records_;
  Authority authority_;
  Options options_;
  std::atomic<std::uint64_t> issued_ = 0;
  std::atomic<std::uint64_t> refused_ = 0;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Errand> joins_;
  std::deque<Errand> renewals_;
  std::jthread thread_;
};

}  // namespace keelson::edge
