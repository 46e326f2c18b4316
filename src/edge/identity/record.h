#pragma once

#include <string>
#include <string_view>

#include <keelson/api/object.h>
#include <keelson/core/time.h>

#include "link/tls.h"

/// What the API server keeps about each enrolled node, and the decisions that follow from it.
namespace keelson::edge {

/// Its value is `node` on a record, and `hub` on a hub's report.
inline constexpr std::string_view edge_label = "keelson.dev/edge";
inline constexpr const char* record_selector = "keelson.dev/edge=node";

/// One of `builtin_resources()`.
[[nodiscard]] const Resource& builtin(std::string_view api_version, std::string_view kind);

/// A ConfigMap. Nothing in it is secret.
struct Record {
  std::string node;
  std::string token_hash;  ///< Of the latest token.
  Time token_expiry;
  std::string token_used_by;  ///< The hash of the key that it was traded for.
  /// Only certificates that carry this are good. Empty until the node joins, and once revoked.
  std::string identity;
  bool revoked = false;

  [[nodiscard]] static std::string name_for(std::string_view node);
  /// Fails on a later format.
  [[nodiscard]] static Result<Record> read(const Object& config_map);
  /// Replaces the data of a ConfigMap, and gives it its name and label.
  void write(Json& config_map) const;

  [[nodiscard]] bool has_open_token(Time now) const;

  friend bool operator==(const Record&, const Record&) = default;
};

/// What a stranger is told of a wrong secret and of an unknown node alike.
[[nodiscard]] Failure unknown_token();

/// The record after its token has been traded for a certificate for `public_key`, which then has
/// `fresh_identity`. Asking again with the same key changes nothing: the answer may have been lost.
[[nodiscard]] Result<Record> redeem(Record record, std::string_view secret,
                                    std::string_view public_key, std::string fresh_identity,
                                    Time now);

/// Whether the holder of a certificate may be connected. `record` is null if there is none.
[[nodiscard]] Result<> check_standing(const Record* record, const Subject& subject, Time now);

/// From half-way on, so that a node can be away for half a certificate's life.
[[nodiscard]] bool is_renewal_due(const Subject& subject, Time now);

}  // namespace keelson::edge
