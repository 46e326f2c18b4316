#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

namespace keelson::edge {

/// What a node joins with: `keelson1:NODE:AUTHORITY:SECRET`.
struct Token {
  std::string node;
  std::string authority;  ///< Its fingerprint, by which the node knows a real hub.
  std::string secret;

  [[nodiscard]] static Result<Token> create(std::string node, std::string authority);
  /// The error never repeats the text.
  [[nodiscard]] static Result<Token> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

/// Fails unless Kubernetes allows it as a node's name.
[[nodiscard]] Result<> check_node_name(std::string_view node);

/// That many random bytes, fit for a secret, in hexadecimal.
[[nodiscard]] Result<std::string> random_hex(std::size_t bytes);

}  // namespace keelson::edge
