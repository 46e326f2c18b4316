#include "link/tls.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "link/x509.h"

namespace keelson::edge {

struct TlsSettings {
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context{nullptr, SSL_CTX_free};
  bool hub = false;
  std::string protocols;  ///< As ALPN lists them.
  x509::Owned<X509> authority;
  std::string fingerprint;
};

namespace {

/// A joining node lists this too, to be sent the authority's certificate. Others save its bytes.
constexpr std::string_view alpn_join_marker = "\x11keelson-edge/join";

const unsigned char* as_octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

int choose_protocol(SSL* ssl, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offered, unsigned offered_size, void* argument) {
  const auto& settings = *static_cast<const TlsSettings*>(argument);
  if (SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size,
                            as_octets(settings.protocols), settings.protocols.size(), offered,
                            offered_size) != OPENSSL_NPN_NEGOTIATED) {
    return SSL_TLSEXT_ERR_ALERT_FATAL;
  }
  if (std::string_view(reinterpret_cast<const char*>(offered), offered_size)
          .ends_with(alpn_join_marker)) {
    SSL_add1_chain_cert(ssl, settings.authority.get());
  }
  return SSL_TLSEXT_ERR_OK;
}

/// The usual checks, with the certificate that has the token's fingerprint as the only root.
int verify_with_fingerprint(X509_STORE_CTX* check, void* argument) {
  const auto& settings = *static_cast<const TlsSettings*>(argument);
  const STACK_OF(X509)* sent = X509_STORE_CTX_get0_untrusted(check);
  for (int i = 0; i < sk_X509_num(sent); ++i) {
    X509* const candidate = sk_X509_value(sent, i);
    if (x509::fingerprint(candidate) == settings.fingerprint) {
      X509_STORE_add_cert(X509_STORE_CTX_get0_store(check), candidate);
    }
  }
  return X509_verify_cert(check);
}

Result<> present_identity(SSL_CTX* context, const net::Identity& identity) {
  const auto certificate =
      KEELSON_TRY(x509::read_pem(PEM_read_bio_X509, identity.certificate, "the certificate"));
  const auto key =
      KEELSON_TRY(x509::read_pem(PEM_read_bio_PrivateKey, identity.private_key, "the key"));
  if (SSL_CTX_use_cert_and_key(context, certificate.get(), key.get(), nullptr, 1) == 1) return {};
  ERR_clear_error();
  return fail(Code::invalid, "the key does not belong to the certificate");
}

Result<TlsContext> make_tls_settings(const TlsOptions& options, bool hub) {
  auto settings = std::make_shared<TlsSettings>();
  settings->hub = hub;
  settings->context.reset(SSL_CTX_new(hub ? TLS_server_method() : TLS_client_method()));
  SSL_CTX* const context = settings->context.get();
  if (context == nullptr) return fail(Code::unknown, "TLS is unavailable");
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  // A frame that is cut short is never used.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_max_cert_list(context, 16384);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_NO_CHECK_TIME);

  for (const int version : options.versions) {
    const std::string name = "keelson-edge/" + std::to_string(version);
    settings->protocols.append(1, static_cast<char>(name.size())).append(name);
  }
  if (options.authority_fingerprint.empty()) {
    settings->authority =
        KEELSON_TRY(x509::read_pem(PEM_read_bio_X509, options.authority, "the authority"));
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), settings->authority.get());
  } else {
    settings->fingerprint = options.authority_fingerprint;
    settings->protocols += alpn_join_marker;
    SSL_CTX_set_cert_verify_callback(context, verify_with_fingerprint, settings.get());
  }
  if (!options.identity.certificate.empty()) {
    KEELSON_TRY(present_identity(context, options.identity));
  }
  if (hub) {
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, settings.get());
  } else {
    SSL_CTX_set_alpn_protos(context, as_octets(settings->protocols), settings->protocols.size());
  }
  return settings;
}

std::string name_part(const X509_NAME* name, int field) {
  std::array<char, 256> text{};
  const int size = X509_NAME_get_text_by_NID(name, field, text.data(), text.size());
  return {text.data(), static_cast<std::size_t>(std::max(size, 0))};
}

Time time_in_certificate(const ASN1_TIME* time) {
  std::tm parts{};
  if (ASN1_TIME_to_tm(time, &parts) != 1) return {};
  return Time::clock::from_time_t(std::min(::timegm(&parts), Time::clock::to_time_t(Time::max())));
}

Failure no_common_version() {
  return fail(Code::invalid,
              "the hub and the agent have no version of the protocol in common. Check the address, "
              "and upgrade the older one");
}

}  // namespace

Result<TlsContext> hub_tls(const TlsOptions& options) { return make_tls_settings(options, true); }

Result<TlsContext> node_tls(const TlsOptions& options) { return make_tls_settings(options, false); }

TlsStream::TlsStream(Descriptor socket, TlsContext context)
    : socket_(std::move(socket)),
      context_(std::move(context)),
      ssl_(SSL_new(context_->context.get()), SSL_free) {}

Result<TlsStream> TlsStream::over(Descriptor socket, TlsContext context,
                                  const std::string& server_name) {
  TlsStream stream(std::move(socket), std::move(context));
  SSL* const ssl = stream.ssl_.get();
  if (ssl == nullptr || SSL_set_fd(ssl, stream.socket_.get()) != 1) {
    return fail(Code::unknown, "TLS is unavailable");
  }
  if (!server_name.empty()) SSL_set_tlsext_host_name(ssl, server_name.c_str());
  (stream.is_hub() ? SSL_set_accept_state : SSL_set_connect_state)(ssl);
  return stream;
}

Result<> TlsStream::check(int returned) const {
  const int outcome = SSL_get_error(ssl_.get(), returned);
  if (outcome == SSL_ERROR_NONE || outcome == SSL_ERROR_WANT_READ ||
      outcome == SSL_ERROR_WANT_WRITE) {
    return {};
  }
  if (outcome == SSL_ERROR_SYSCALL && errno != 0) return system_failure({});
  if (outcome != SSL_ERROR_SSL) return fail(Code::unavailable, "the peer closed the connection");
  const unsigned long error = ERR_peek_error();
  switch (ERR_GET_REASON(error)) {
    case SSL_R_NO_APPLICATION_PROTOCOL:
    case SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL:
      return no_common_version();
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
      return fail(Code::unauthorized,
                  "the hub and the node don't have certificates from one authority. Check the "
                  "address, and that any load balancer passes TLS through");
    default:
      const char* reason = ERR_reason_error_string(error);
      return fail(Code::unavailable, std::string("TLS failed: ") + (reason ? reason : "unknown"));
  }
}

Result<bool> TlsStream::shake_hands() {
  ERR_clear_error();
  errno = 0;
  const int returned = SSL_do_handshake(ssl_.get());
  KEELSON_TRY(check(returned));
  if (returned != 1) return false;
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl_.get(), &protocol, &size);
  if (size == 0) return no_common_version();
  return true;
}

Result<std::size_t> TlsStream::read(std::span<char> buffer) {
  ERR_clear_error();
  errno = 0;
  std::size_t size = 0;
  KEELSON_TRY(check(SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &size)));
  return size;
}

Result<std::size_t> TlsStream::write(std::string_view bytes) {
  ERR_clear_error();
  errno = 0;
  std::size_t size = 0;
  KEELSON_TRY(check(SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size)));
  return size;
}

bool TlsStream::wants_to_write() const { return SSL_want_write(ssl_.get()); }

bool TlsStream::is_hub() const { return context_->hub; }

Traffic TlsStream::traffic() const {
  BIO* const socket = SSL_get_rbio(ssl_.get());
  return {BIO_number_written(socket), BIO_number_read(socket)};
}

std::optional<Subject> TlsStream::subject() const {
  const X509* const certificate = SSL_get0_peer_certificate(ssl_.get());
  if (certificate == nullptr) return std::nullopt;
  const X509_NAME* const name = X509_get_subject_name(certificate);
  // A common name is too short for some nodes' names.
  return Subject{name_part(name, NID_userId), name_part(name, NID_serialNumber),
                 time_in_certificate(X509_get0_notBefore(certificate)),
                 time_in_certificate(X509_get0_notAfter(certificate))};
}

}  // namespace keelson::edge
