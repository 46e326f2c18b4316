#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/result.h>

/// X.509 certificates for servers, clients and webhooks. All text is PEM, new keys are ECDSA
/// P-256, and every function is thread-safe.
namespace keelson::net {

struct KeyPair {
  std::string private_key;
  std::string public_key;
};

/// A certificate, with the private key that proves it.
struct Identity {
  std::string certificate;
  std::string private_key;
};

struct CertificateRequest {
  std::string common_name;                 ///< To Kubernetes, the user. At most 64 bytes.
  std::vector<std::string> organizations;  ///< To Kubernetes, the groups.
  std::vector<std::string> hosts;          ///< DNS names and IP addresses that it may serve.
  bool server = false;
  bool client = false;
  std::chrono::seconds lifetime = std::chrono::hours(24 * 365);
};

struct Validity {
  std::chrono::system_clock::time_point from;
  std::chrono::system_clock::time_point until;
};

[[nodiscard]] Result<KeyPair> generate_key_pair();

/// A new self-signed authority, which can sign leaves but no further authority.
[[nodiscard]] Result<Identity> create_authority(
    std::string_view common_name, std::chrono::seconds lifetime = std::chrono::hours(24 * 3650));

/// A new key and its certificate, valid from five minutes ago to allow for clock skew.
[[nodiscard]] Result<Identity> issue_certificate(const Identity& authority,
                                                 const CertificateRequest& request);

/// The same two for a caller with a clock of its own. `request.lifetime` is not used.
[[nodiscard]] Result<Identity> create_authority(std::string_view common_name, Validity validity);
[[nodiscard]] Result<Identity> issue_certificate(const Identity& authority,
                                                 const CertificateRequest& request,
                                                 Validity validity);

/// When the first certificate in `pem` stops being valid.
[[nodiscard]] Result<std::chrono::system_clock::time_point> certificate_expiry(
    std::string_view pem);

/// Fails unless the key belongs to the certificate, and `authority` has signed that. Dates don't
/// count.
[[nodiscard]] Result<> check_issued_by(const Identity& identity, std::string_view authority);

}  // namespace keelson::net
