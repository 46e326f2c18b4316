#pragma once

#include <map>

#include "pki/keeper.h"
#include "pki/x509.h"

/// What a cluster's Secrets say.
namespace keelson::etcd::pki {

/// Whole Secrets by name. One that doesn't exist has no entry.
using Secrets = std::map<std::string, Json>;

inline constexpr std::string_view authority_private_key = "ca-key.pem";
/// In a generated authority's Secret, while it is being replaced.
inline constexpr std::string_view previous_authority = "previous-ca.pem";
inline constexpr std::string_view previous_private_key = "previous-ca-key.pem";

/// Null if there is none.
[[nodiscard]] const Json& find_secret(const Secrets& secrets, const std::string& name);
/// Decoded. Empty if it is missing.
[[nodiscard]] std::string value_of(const Json& secret, std::string_view key);
/// The same as UTF-8 with `\n`, however the file that it came from was saved.
[[nodiscard]] std::string text_of(const Json& secret, std::string_view key);

/// The content of a leaf's Secret.
struct Holding {
  Bundle trusted;
  std::optional<Certificate> certificate;  ///< Only with its key.
  std::optional<Certificate> issuer;       ///< If it is among `trusted`.
};
[[nodiscard]] Holding holding_of(const Secrets& secrets, const objects::Leaf& leaf);

/// A pure function of the Secrets as they are, without `due`, `notices` or the login.
/// Fails if one of the leaves is missing or unusable.
[[nodiscard]] Result<State> assess(const objects::Blueprint& blueprint, const Secrets& secrets,
                                   Time now);

[[nodiscard]] std::string trust_id(const objects::Tls& tls, const Secrets& secrets);

}  // namespace keelson::etcd::pki
