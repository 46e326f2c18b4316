#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include <keelson/client/client.h>
#include <keelson/net/certificates.h>

#include "link/tls.h"

namespace keelson::edge {

/// Signs for hubs and nodes. The API server doesn't trust it, so a node's certificate is of no use
/// anywhere but at a hub. Thread-safe and cheap to copy.
class Authority {
 public:
  [[nodiscard]] static Result<Authority> from(net::Identity identity);
  /// Reads its Secret, which is created if it is missing. Of two that race, both get the same.
  [[nodiscard]] static Result<Authority> obtain(const Client& client, const std::string& ns,
                                                const std::stop_token& stop = {});

  [[nodiscard]] const std::string& certificate() const;
  [[nodiscard]] std::string fingerprint() const;

  /// A new key and certificate, for one run of a hub.
  [[nodiscard]] Result<net::Identity> issue_for_hub() const;
  /// A client's certificate. `public_key` comes from outside, and must be P-256.
  [[nodiscard]] Result<std::string> sign(const Subject& subject, std::string_view public_key) const;

 private:
  struct Keys;
  explicit Authority(std::shared_ptr<const Keys> keys) : keys_(std::move(keys)) {}

  std::shared_ptr<const Keys> keys_;
};

}  // namespace keelson::edge
