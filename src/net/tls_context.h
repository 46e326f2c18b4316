#pragma once

#include <memory>
#include <string>

#include <keelson/core/result.h>

struct ssl_ctx_st;

namespace keelson::net::detail {

/// Trusted roots and our own identity. Immutable once made.
using TlsContext = std::shared_ptr<ssl_ctx_st>;

/// Arguments are PEM. An empty `authority` trusts the system's roots.
Result<TlsContext> client_tls_context(const std::string& authority, const std::string& certificate,
                                      const std::string& key, bool verify);

/// An empty `client_authority` asks clients for no certificate.
Result<TlsContext> server_tls_context(const std::string& certificate, const std::string& key,
                                      const std::string& client_authority);

/// Takes the reason for this thread's last failure from OpenSSL.
std::string take_tls_error();

}  // namespace keelson::net::detail
