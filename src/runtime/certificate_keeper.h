#pragma once

#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "certificate_rotation.h"

namespace keelson::detail {

/// One replica's part in keeping the Secret and the configurations. There is no leader: every write
/// is conditional, and follows from what is stored.
class CertificateKeeper {
 public:
  CertificateKeeper(const Client& client, IssuedCertificates options);

  /// Reads everything, and writes what is due. If only a configuration fails, `identity` is still
  /// brought up to date.
  [[nodiscard]] Result<> check(const std::stop_token& stop);

  /// What to serve. Empty until the Secret has been read.
  [[nodiscard]] net::Identity identity() const;

 private:
  struct Configuration {
    Resource resource;
    Object read;
  };

  Result<> read_configurations(std::vector<Configuration>& found, const std::stop_token& stop);
  Result<> update_secret(const std::stop_token& stop);

  Client client_;
  IssuedCertificates options_;
  Rotation serving_;
  std::optional<Instant> published_since_;
  std::set<std::string> missing_;
};

}  // namespace keelson::detail
