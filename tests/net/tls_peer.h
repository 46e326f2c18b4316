#pragma once

#include <memory>
#include <string>

#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "identities.h"
#include "support/tcp_server.h"

namespace keelson::test {

/// The server's side of a blocking TLS connection. It agrees to HTTP/2 if that is offered.
class TlsPeer {
 public:
  explicit TlsPeer(const Tcp& tcp) {
    static const net::Identity own = identity();
    const auto source = [](const std::string& pem) {
      return std::shared_ptr<BIO>(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
    };
    const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    const std::shared_ptr<X509> certificate(
        PEM_read_bio_X509(source(own.certificate).get(), nullptr, nullptr, nullptr), X509_free);
    const std::shared_ptr<EVP_PKEY> key(
        PEM_read_bio_PrivateKey(source(own.private_key).get(), nullptr, nullptr, nullptr),
        EVP_PKEY_free);
    SSL_CTX_use_certificate(context.get(), certificate.get());
    SSL_CTX_use_PrivateKey(context.get(), key.get());
    SSL_CTX_set_alpn_select_cb(context.get(), choose_first, nullptr);
    ssl_.reset(SSL_new(context.get()), SSL_free);
    SSL_set_fd(ssl_.get(), tcp.descriptor());
    SSL_accept(ssl_.get());
  }

  /// Empty at the end.
  std::string read_some(std::size_t most = 16384) {
    std::string bytes(most, '\0');
    bytes.resize(std::max(0, SSL_read(ssl_.get(), bytes.data(), static_cast<int>(most))));
    return bytes;
  }

  std::string read(std::size_t size) { return read_fully(*this, size); }

  void write(std::string_view bytes) {
    SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size()));
  }

 private:
  static int choose_first(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* size,
                          const unsigned char* offered, unsigned /*total*/, void* /*user*/) {
    *chosen = offered + 1;
    *size = offered[0];
    return SSL_TLSEXT_ERR_OK;
  }

  std::shared_ptr<SSL> ssl_;
};

}  // namespace keelson::test
