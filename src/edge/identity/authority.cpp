#include "identity/authority.h"

#include <array>

#include <openssl/x509v3.h>

#include <keelson/core/text.h>

#include "identity/record.h"
#include "link/x509.h"

namespace keelson::edge {

struct Authority::Keys {
  net::Identity identity;
  x509::Owned<X509> certificate;
  x509::Owned<EVP_PKEY> key;
};

namespace {

constexpr std::string_view authority_secret = "keelson-edge-authority";
/// Replacing it means joining every node again, and nodes are far away.
constexpr auto authority_lifetime = std::chrono::hours(24 * 365 * 50);

Result<Object> create_authority_secret(const Client& client, const std::string& ns,
                                       const std::stop_token& stop) {
  const net::Identity fresh =
      KEELSON_TRY(net::create_authority("keelson-edge", authority_lifetime));
  Json secret = Json::object({{"type", "kubernetes.io/tls"}, {"immutable", true}});
  secret["metadata"]["name"] = authority_secret;
  secret["stringData"] =
      Json::object({{"tls.crt", fresh.certificate}, {"tls.key", fresh.private_key}});
  const auto secrets = client.api(builtin("v1", "Secret"), ns);
  Result<Object> created = secrets.create(secret, {}, stop);
  if (failed_with(created, Code::not_found)) {
    Json space;
    space["metadata"]["name"] = ns;
    const auto made = client.api(builtin("v1", "Namespace")).create(space, {}, stop);
    if (!failed_with(made, Code::already_exists)) KEELSON_TRY(made);
    created = secrets.create(secret, {}, stop);
  }
  if (failed_with(created, Code::already_exists)) return secrets.get(authority_secret, {}, stop);
  return created;
}

bool is_p256(const EVP_PKEY* key) {
  std::array<char, 32> group{};
  return EVP_PKEY_get_group_name(key, group.data(), group.size(), nullptr) == 1 &&
         std::string_view(group.data()) == SN_X9_62_prime256v1;
}

bool add_name_part(X509* certificate, int field, std::string_view value) {
  return X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), field, MBSTRING_UTF8,
                                    reinterpret_cast<const unsigned char*>(value.data()),
                                    static_cast<int>(value.size()), -1, 0) == 1;
}

bool add_usage(X509* certificate, int field, const char* value) {
  const x509::Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, field, value));
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

}  // namespace

Result<Authority> Authority::from(net::Identity identity) {
  KEELSON_TRY(net::check_issued_by(identity, identity.certificate));
  auto certificate =
      KEELSON_TRY(x509::read_pem(PEM_read_bio_X509, identity.certificate, "tls.crt"));
  auto key = KEELSON_TRY(x509::read_pem(PEM_read_bio_PrivateKey, identity.private_key, "tls.key"));
  return Authority(std::make_shared<const Keys>(
      Keys{std::move(identity), std::move(certificate), std::move(key)}));
}

Result<Authority> Authority::obtain(const Client& client, const std::string& ns,
                                    const std::stop_token& stop) {
  Result<Object> secret = client.api(builtin("v1", "Secret"), ns).get(authority_secret, {}, stop);
  if (failed_with(secret, Code::not_found)) secret = create_authority_secret(client, ns, stop);
  const Json data = KEELSON_TRY(secret.and_then(&Object::json)).get("data");
  return from({base64_decode(data["tls.crt"].string_or()).value_or(""),
               base64_decode(data["tls.key"].string_or()).value_or("")})
      .map_error([&](const Error& error) {
        return error.during("read the secret " + ns + "/" + std::string(authority_secret));
      });
}

const std::string& Authority::certificate() const { return keys_->identity.certificate; }

std::string Authority::fingerprint() const { return x509::fingerprint(keys_->certificate.get()); }

Result<net::Identity> Authority::issue_for_hub() const {
  return net::issue_certificate(keys_->identity,
                                {.common_name = "hub", .hosts = {"hub"}, .server = true});
}

Result<std::string> Authority::sign(const Subject& subject, std::string_view public_key) const {
  const auto key = KEELSON_TRY(x509::read_pem(PEM_read_bio_PUBKEY, public_key, "the node's key"));
  if (!is_p256(key.get())) return fail(Code::invalid, "the node's key is not ECDSA P-256");
  const x509::Owned<X509> owner(X509_new());
  const x509::Owned<BIGNUM> serial(BN_new());
  const x509::Owned<BIO> text(BIO_new(BIO_s_mem()));
  X509* const leaf = owner.get();
  const bool made =
      owner && serial && text && X509_set_version(leaf, X509_VERSION_3) == 1 &&
      BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(leaf)) != nullptr &&
      X509_set_issuer_name(leaf, X509_get_subject_name(keys_->certificate.get())) == 1 &&
      add_name_part(leaf, NID_userId, subject.node) &&
      add_name_part(leaf, NID_serialNumber, subject.identity) &&
      ASN1_TIME_set(X509_getm_notBefore(leaf), Time::clock::to_time_t(subject.not_before)) &&
      ASN1_TIME_set(X509_getm_notAfter(leaf), Time::clock::to_time_t(subject.not_after)) &&
      X509_set_pubkey(leaf, key.get()) == 1 &&
      add_usage(leaf, NID_key_usage, "critical,digitalSignature") &&
      add_usage(leaf, NID_ext_key_usage, "clientAuth") &&
      X509_sign(leaf, keys_->key.get(), EVP_sha256()) != 0 &&
      PEM_write_bio_X509(text.get(), leaf) == 1;
  ERR_clear_error();
  if (!made) return fail(Code::unknown, "the certificate can't be signed");
  char* data = nullptr;
  const long size = BIO_get_mem_data(text.get(), &data);
  return std::string(data, size);
}

}  // namespace keelson::edge
