#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/time.h>
#include <keelson/net/certificates.h>

struct x509_st;

/// Reading certificates, and issuing them as of a given time.
namespace keelson::etcd::pki {

struct Certificate {
  std::string pem;  ///< The same text for the same certificate.
  Time not_before;
  Time not_after;
  std::set<std::string> hosts;
  bool is_authority = false;
  std::shared_ptr<x509_st> parsed;

  [[nodiscard]] bool signed_by(const Certificate& authority) const;
  [[nodiscard]] bool has_key(std::string_view private_key) const;
  /// When two thirds of its life have passed.
  [[nodiscard]] Time renewal() const { return not_after - (not_after - not_before) / 3; }

  friend bool operator==(const Certificate& a, const Certificate& b) { return a.pem == b.pem; }
};
using Bundle = std::vector<Certificate>;

/// Those that can be read, up to 64.
[[nodiscard]] Bundle read_certificates(std::string_view pem);
[[nodiscard]] std::string to_pem(const Bundle& bundle);

/// An IP address as `Certificate::hosts` spells it. A name stays as it is.
[[nodiscard]] std::string canonical_host(const std::string& host);

[[nodiscard]] Result<net::Identity> new_authority(Time now, Duration lifetime);
[[nodiscard]] Result<net::Identity> new_leaf(const net::Identity& authority,
                                             const net::CertificateRequest& request, Time now,
                                             Duration lifetime);

}  // namespace keelson::etcd::pki
