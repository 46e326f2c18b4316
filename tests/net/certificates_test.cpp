#include <gmock/gmock.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <keelson/net/certificates.h>

namespace keelson::net {
namespace {

using namespace std::chrono_literals;

using ParsedCertificate = std::unique_ptr<X509, decltype(&X509_free)>;

ParsedCertificate parsed(const Identity& identity) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> bio(
      BIO_new_mem_buf(identity.certificate.c_str(), -1), BIO_free);
  return {PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr), X509_free};
}

bool verifies(const Identity& leaf, const Identity& authority, int purpose) {
  const auto certificate = parsed(leaf);
  const std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store(X509_STORE_new(),
                                                                      X509_STORE_free);
  X509_STORE_add_cert(store.get(), parsed(authority).get());
  X509_STORE_set_flags(store.get(), X509_V_FLAG_X509_STRICT);
  X509_STORE_set_purpose(store.get(), purpose);
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> context(
      X509_STORE_CTX_new(), X509_STORE_CTX_free);
  X509_STORE_CTX_init(context.get(), store.get(), certificate.get(), nullptr);
  return X509_verify_cert(context.get()) == 1;
}

TEST(Certificates, a_leaf_is_trusted_only_under_its_authority_and_for_its_purpose) {
  const Identity authority = create_authority("ca").value();
  const Identity leaf = issue_certificate(authority, {.common_name = "a", .client = true}).value();
  EXPECT_TRUE(verifies(leaf, authority, X509_PURPOSE_SSL_CLIENT));
  EXPECT_FALSE(verifies(leaf, authority, X509_PURPOSE_SSL_SERVER));
  EXPECT_FALSE(verifies(leaf, create_authority("ca").value(), X509_PURPOSE_SSL_CLIENT));
}

TEST(Certificates, a_server_is_valid_for_its_hosts_alone) {
  const Identity authority = create_authority("ca").value();
  const Identity leaf = issue_certificate(authority, {.common_name = "server",
                                                      .hosts = {"localhost", "127.0.0.1", "::1"},
                                                      .server = true})
                            .value();
  EXPECT_TRUE(verifies(leaf, authority, X509_PURPOSE_SSL_SERVER));
  const auto certificate = parsed(leaf);
  EXPECT_EQ(X509_check_host(certificate.get(), "localhost", 0, 0, nullptr), 1);
  EXPECT_EQ(X509_check_ip_asc(certificate.get(), "127.0.0.1", 0), 1);
  EXPECT_EQ(X509_check_ip_asc(certificate.get(), "::1", 0), 1);
  EXPECT_EQ(X509_check_ip_asc(certificate.get(), "127.0.0.2", 0), 0);
}

TEST(Certificates, expiry_follows_the_lifetime) {
  const auto before = std::chrono::system_clock::now();
  const auto expiry = certificate_expiry(create_authority("ca", 2h).value().certificate).value();
  EXPECT_GE(expiry, before + 2h - 2s);
  EXPECT_LE(expiry, std::chrono::system_clock::now() + 2h);
  EXPECT_TRUE(failed_with(certificate_expiry("junk"), Code::invalid));
}

TEST(Certificates, bad_requests_are_refused) {
  const Identity authority = create_authority("ca").value();
  for (const CertificateRequest& request : std::vector<CertificateRequest>{
           {.common_name = "no usage"},
           {.common_name = "no hosts", .server = true},
           {.common_name = "", .client = true},
           {.common_name = std::string(65, 'x'), .client = true},
           {.common_name = "two in one", .hosts = {"a,DNS:b"}, .server = true},
           {.common_name = "bad address", .hosts = {"1.2.3"}, .server = true},
           {.common_name = "expired", .client = true, .lifetime = 0s},
       }) {
    EXPECT_TRUE(failed_with(issue_certificate(authority, request), Code::invalid))
        << request.common_name;
  }
}

TEST(Certificates, only_an_authority_with_its_own_key_can_sign) {
  const CertificateRequest request{.common_name = "a", .client = true};
  const Identity authority = create_authority("ca").value();
  const Identity leaf = issue_certificate(authority, request).value();
  EXPECT_THAT(issue_certificate(leaf, request).error().message, testing::HasSubstr("no authority"));
  const Identity mismatched{authority.certificate, generate_key_pair().value().private_key};
  EXPECT_THAT(issue_certificate(mismatched, request).error().message,
              testing::HasSubstr("doesn't belong"));
}

}  // namespace
}  // namespace keelson::net
