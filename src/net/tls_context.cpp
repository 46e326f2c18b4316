#include "tls_context.h"

#include <vector>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

namespace keelson::net::detail {
namespace {

using PemSource = std::unique_ptr<BIO, decltype(&BIO_free)>;
using PemCertificate = std::unique_ptr<X509, decltype(&X509_free)>;

PemSource pem_source(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

// Without this, OpenSSL would prompt on the terminal.
int refuse_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*user*/) {
  return -1;
}

Result<std::vector<PemCertificate>> read_pem_certificates(const std::string& text,
                                                          const std::string& what) {
  const PemSource source = pem_source(text);
  std::vector<PemCertificate> found;
  while (X509* next = PEM_read_bio_X509(source.get(), nullptr, refuse_passphrase, nullptr)) {
    found.emplace_back(next, X509_free);
  }
  ERR_clear_error();
  if (found.empty()) return fail(Code::invalid, what + " holds no certificate in PEM form");
  return found;
}

Result<> trust_roots(SSL_CTX* context, const std::string& authority) {
  const auto roots = KEELSON_TRY(read_pem_certificates(authority, "the certificate authority"));
  for (const PemCertificate& root : roots) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root.get());
  }
  // As in Go, what is listed is trusted even if it is an intermediate.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  return {};
}

Result<> use_identity(SSL_CTX* context, const std::string& certificate, const std::string& key) {
  if (certificate.empty() || key.empty()) {
    return fail(Code::invalid, "a certificate and its private key must be given together");
  }
  const auto chain = KEELSON_TRY(read_pem_certificates(certificate, "the certificate"));
  bool accepted = SSL_CTX_use_certificate(context, chain[0].get()) == 1;
  for (std::size_t i = 1; accepted && i < chain.size(); ++i) {
    accepted = SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1;
  }
  if (!accepted) return fail(Code::invalid, "the certificate is unusable: " + take_tls_error());

  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> secret(
      PEM_read_bio_PrivateKey(pem_source(key).get(), nullptr, refuse_passphrase, nullptr),
      EVP_PKEY_free);
  const bool matches = secret && SSL_CTX_use_PrivateKey(context, secret.get()) == 1 &&
                       SSL_CTX_check_private_key(context) == 1;
  ERR_clear_error();
  if (!secret) return fail(Code::invalid, "the private key is not an unencrypted key in PEM form");
  if (!matches) return fail(Code::invalid, "the private key does not belong to the certificate");
  return {};
}

Result<TlsContext> new_tls_context(const SSL_METHOD* method) {
  SSL_CTX* context = SSL_CTX_new(method);
  if (context == nullptr) return fail(Code::unknown, "TLS is unavailable: " + take_tls_error());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // HTTP's own framing notices a body that was cut short.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_read_ahead(context, 1);
  return TlsContext(context, SSL_CTX_free);
}

}  // namespace

std::string take_tls_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown TLS error";
}

Result<TlsContext> client_tls_context(const std::string& authority, const std::string& certificate,
                                      const std::string& key, bool verify) {
  TlsContext context = KEELSON_TRY(new_tls_context(TLS_client_method()));
  SSL_CTX_set_verify(context.get(), verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  if (!authority.empty()) {
    KEELSON_TRY(trust_roots(context.get(), authority));
  } else if (verify) {
    SSL_CTX_set_default_verify_paths(context.get());
  }
  if (!certificate.empty() || !key.empty()) {
    KEELSON_TRY(use_identity(context.get(), certificate, key));
  }
  return context;
}

Result<TlsContext> server_tls_context(const std::string& certificate, const std::string& key,
                                      const std::string& client_authority) {
  TlsContext context = KEELSON_TRY(new_tls_context(TLS_server_method()));
  SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context.get(), 0);
  KEELSON_TRY(use_identity(context.get(), certificate, key));
  if (!client_authority.empty()) {
    KEELSON_TRY(trust_roots(context.get(), client_authority));
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  return context;
}

}  // namespace keelson::net::detail
