#include <array>
#include <climits>
#include <ctime>
#include <memory>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <keelson/net/certificates.h>

namespace keelson::net {
namespace {

template <auto Free>
struct FreeWith {
  void operator()(auto* pointer) const { Free(pointer); }
};

using OwnedBio = std::unique_ptr<BIO, FreeWith<BIO_free>>;
using OwnedKey = std::unique_ptr<EVP_PKEY, FreeWith<EVP_PKEY_free>>;
using OwnedCertificate = std::unique_ptr<X509, FreeWith<X509_free>>;

constexpr long clock_skew_seconds = 300;
constexpr std::size_t longest_pem = 1 << 20;

Failure certificate_failure(std::string message) {
  if (const char* reason = ERR_reason_error_string(ERR_peek_last_error())) {
    message.append(": ").append(reason);
  }
  ERR_clear_error();
  return fail(Code::invalid, std::move(message));
}

template <class Write>
std::string to_pem(Write write) {
  const OwnedBio bio(BIO_new(BIO_s_mem()));
  write(bio.get());
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

std::string private_key_pem(EVP_PKEY* key) {
  return to_pem(
      [&](BIO* bio) { PEM_write_bio_PrivateKey(bio, key, nullptr, nullptr, 0, nullptr, nullptr); });
}

OwnedBio pem_reader(std::string_view pem) {
  return OwnedBio(BIO_new_mem_buf(pem.data(), static_cast<int>(std::min(pem.size(), longest_pem))));
}

/// Without it OpenSSL would prompt on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*user*/) { return -1; }

Result<OwnedCertificate> parse_certificate(std::string_view pem) {
  OwnedCertificate parsed(
      PEM_read_bio_X509(pem_reader(pem).get(), nullptr, no_passphrase, nullptr));
  if (!parsed) return certificate_failure("not a PEM certificate");
  return parsed;
}

Result<OwnedKey> parse_private_key(std::string_view pem) {
  OwnedKey parsed(PEM_read_bio_PrivateKey(pem_reader(pem).get(), nullptr, no_passphrase, nullptr));
  if (!parsed) return certificate_failure("not an unencrypted PEM private key");
  return parsed;
}

Result<OwnedKey> new_key() {
  OwnedKey key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  if (!key) return certificate_failure("can't generate a key");
  return key;
}

Result<> add_subject(X509* certificate, const char* field, const std::string& value) {
  if (X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_UTF8,
                                 reinterpret_cast<const unsigned char*>(value.data()),
                                 static_cast<int>(value.size()), -1, 0) != 1) {
    return certificate_failure(std::string(field) + " must be 1 to 64 characters of UTF-8");
  }
  return {};
}

/// `value` is in OpenSSL's configuration language, so it must never come from a caller.
Result<> add_extension(X509* certificate, X509* issuer, int nid, const char* value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const std::unique_ptr<X509_EXTENSION, FreeWith<X509_EXTENSION_free>> extension(
      X509V3_EXT_conf_nid(nullptr, &context, nid, value));
  if (!extension || X509_add_ext(certificate, extension.get(), -1) != 1) {
    return certificate_failure(std::string("can't add ") + OBJ_nid2sn(nid));
  }
  return {};
}

Result<> add_hosts(X509* certificate, const std::vector<std::string>& hosts) {
  if (hosts.empty()) return {};
  const std::unique_ptr<GENERAL_NAMES, FreeWith<GENERAL_NAMES_free>> names(GENERAL_NAMES_new());
  for (const std::string& host : hosts) {
    constexpr std::string_view allowed =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.*:";
    GENERAL_NAME* name = nullptr;
    if (!host.empty() && host.size() <= 253 && host.find_first_not_of(allowed) == host.npos) {
      const bool address =
          host.find(':') != host.npos || host.find_first_not_of("0123456789.") == host.npos;
      name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, address ? GEN_IPADD : GEN_DNS,
                              host.c_str(), 0);
    }
    if (name == nullptr) return certificate_failure("a host is no DNS name or IP address");
    sk_GENERAL_NAME_push(names.get(), name);
  }
  if (X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, 0) != 1) {
    return certificate_failure("can't add the hosts");
  }
  return {};
}

/// In seconds, since a lifetime may reach past the range of the clock.
struct Dates {
  std::time_t from;
  std::time_t until;
};

Result<Dates> dates_from_now(std::chrono::seconds lifetime) {
  if (lifetime.count() <= 0) return fail(Code::invalid, "the lifetime must be positive");
  const std::time_t now = std::time(nullptr);
  return Dates{now - clock_skew_seconds, now + std::min(lifetime.count(), LONG_MAX - now)};
}

Result<Dates> dates_of(Validity validity) {
  using std::chrono::system_clock;
  if (validity.until <= validity.from) return fail(Code::invalid, "the lifetime must be positive");
  return Dates{system_clock::to_time_t(validity.from), system_clock::to_time_t(validity.until)};
}

/// What authorities and leaves have in common.
Result<OwnedCertificate> draft_certificate(const CertificateRequest& request, Dates dates,
                                           EVP_PKEY* key) {
  OwnedCertificate draft(X509_new());
  const std::unique_ptr<BIGNUM, FreeWith<BN_free>> serial(BN_new());
  if (!draft || !serial || BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) != 1 ||
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(draft.get())) == nullptr ||
      X509_set_version(draft.get(), X509_VERSION_3) != 1 ||
      X509_set_pubkey(draft.get(), key) != 1 ||
      ASN1_TIME_set(X509_getm_notBefore(draft.get()), dates.from) == nullptr ||
      ASN1_TIME_set(X509_getm_notAfter(draft.get()), dates.until) == nullptr) {
    return certificate_failure("can't make a certificate");
  }
  for (const auto& group : request.organizations) KEELSON_TRY(add_subject(draft.get(), "O", group));
  KEELSON_TRY(add_subject(draft.get(), "CN", request.common_name));
  KEELSON_TRY(add_extension(draft.get(), draft.get(), NID_subject_key_identifier, "hash"));
  return draft;
}

Result<Identity> sign_certificate(X509* draft, EVP_PKEY* key, X509* issuer, EVP_PKEY* issuer_key) {
  if (X509_set_issuer_name(draft, X509_get_subject_name(issuer)) != 1 ||
      X509_sign(draft, issuer_key, EVP_sha256()) == 0) {
    return certificate_failure("can't sign the certificate");
  }
  return Identity{to_pem([&](BIO* bio) { PEM_write_bio_X509(bio, draft); }), private_key_pem(key)};
}

Result<Identity> make_authority(std::string_view common_name, Dates dates) {
  const OwnedKey key = KEELSON_TRY(new_key());
  const OwnedCertificate draft =
      KEELSON_TRY(draft_certificate({.common_name = std::string(common_name)}, dates, key.get()));
  X509* const self = draft.get();
  KEELSON_TRY(add_extension(self, self, NID_basic_constraints, "critical,CA:TRUE,pathlen:0"));
  KEELSON_TRY(add_extension(self, self, NID_key_usage, "critical,keyCertSign,cRLSign"));
  return sign_certificate(self, key.get(), self, key.get());
}

Result<Identity> make_leaf(const Identity& authority, const CertificateRequest& request,
                           Dates dates) {
  if (!request.server && !request.client) {
    return fail(Code::invalid, "a certificate must be for a server, a client or both");
  }
  if (request.server && request.hosts.empty()) {
    return fail(Code::invalid, "a server's certificate needs at least one host");
  }
  const OwnedCertificate issuer = KEELSON_TRY(parse_certificate(authority.certificate));
  const OwnedKey issuer_key = KEELSON_TRY(parse_private_key(authority.private_key));
  if (X509_check_ca(issuer.get()) == 0) return fail(Code::invalid, "the issuer is no authority");
  if (X509_check_private_key(issuer.get(), issuer_key.get()) != 1) {
    return certificate_failure("the authority's key doesn't belong to its certificate");
  }

  const OwnedKey key = KEELSON_TRY(new_key());
  const OwnedCertificate draft = KEELSON_TRY(draft_certificate(request, dates, key.get()));
  const char* usage = !request.client   ? "serverAuth"
                      : !request.server ? "clientAuth"
                                        : "serverAuth,clientAuth";
  for (const auto& [nid, value] : std::array<std::pair<int, const char*>, 4>{{
           {NID_basic_constraints, "critical,CA:FALSE"},
           {NID_key_usage, "critical,digitalSignature"},
           {NID_ext_key_usage, usage},
           {NID_authority_key_identifier, "keyid,issuer"},
       }}) {
    KEELSON_TRY(add_extension(draft.get(), issuer.get(), nid, value));
  }
  KEELSON_TRY(add_hosts(draft.get(), request.hosts));
  return sign_certificate(draft.get(), key.get(), issuer.get(), issuer_key.get());
}

}  // namespace

Result<KeyPair> generate_key_pair() {
  const OwnedKey key = KEELSON_TRY(new_key());
  return KeyPair{private_key_pem(key.get()),
                 to_pem([&](BIO* bio) { PEM_write_bio_PUBKEY(bio, key.get()); })};
}

Result<Identity> create_authority(std::string_view common_name, std::chrono::seconds lifetime) {
  return make_authority(common_name, KEELSON_TRY(dates_from_now(lifetime)));
}

Result<Identity> create_authority(std::string_view common_name, Validity validity) {
  return make_authority(common_name, KEELSON_TRY(dates_of(validity)));
}

Result<Identity> issue_certificate(const Identity& authority, const CertificateRequest& request) {
  return make_leaf(authority, request, KEELSON_TRY(dates_from_now(request.lifetime)));
}

Result<Identity> issue_certificate(const Identity& authority, const CertificateRequest& request,
                                   Validity validity) {
  return make_leaf(authority, request, KEELSON_TRY(dates_of(validity)));
}

Result<std::chrono::system_clock::time_point> certificate_expiry(std::string_view pem) {
  const OwnedCertificate certificate = KEELSON_TRY(parse_certificate(pem));
  std::tm parts{};
  if (ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &parts) != 1) {
    return certificate_failure("the certificate's expiry can't be read");
  }
  // "Never" is written as the year 9999, which is past the range of the clock.
  using std::chrono::system_clock;
  const std::time_t latest = system_clock::to_time_t(system_clock::time_point::max());
  return system_clock::from_time_t(std::min(::timegm(&parts), latest));
}

Result<> check_issued_by(const Identity& identity, std::string_view authority) {
  const OwnedCertificate issuer = KEELSON_TRY(parse_certificate(authority));
  const OwnedCertificate leaf = KEELSON_TRY(parse_certificate(identity.certificate));
  const OwnedKey key = KEELSON_TRY(parse_private_key(identity.private_key));
  if (X509_check_private_key(leaf.get(), key.get()) != 1) {
    return certificate_failure("the key doesn't belong to the certificate");
  }
  if (X509_verify(leaf.get(), X509_get0_pubkey(issuer.get())) != 1) {
    return certificate_failure("the certificate is from another authority");
  }
  return {};
}

}  // namespace keelson::net
