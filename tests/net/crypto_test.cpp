#include <gtest/gtest.h>

#include <keelson/core/hex.h>
#include <keelson/net/certificates.h>
#include <keelson/net/crypto.h>

namespace keelson::net::crypto_tests {
namespace {

using namespace std::chrono_literals;

TEST(Hex, bytes_have_one_spelling) {
  const std::string bytes("\x00\x0f\xa0\xff", 4);
  EXPECT_EQ(hex_encode(bytes), "000fa0ff");
  EXPECT_EQ(hex_decode("000fa0ff"), bytes);
  EXPECT_EQ(hex_decode(""), "");
  for (const char* text : {"0", "0F", "0g", " 00", "0x00"}) EXPECT_FALSE(hex_decode(text)) << text;
}

TEST(Crypto, digests_match_the_published_vectors) {
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  Sha256 pieces;
  for (const char* piece : {"a", "", "bc"}) pieces.add(piece);
  EXPECT_EQ(pieces.finish(), sha256("abc"));
  // RFC 4231, case 2.
  EXPECT_EQ(hex_encode(hmac_sha256("Jefe", "what do ya want for nothing?")),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  EXPECT_EQ(hmac_sha256({}, {}), hmac_sha256(std::string(1, '\0'), ""));
}

TEST(Crypto, secrets_are_equal_only_as_wholes) {
  const std::string secret = random_bytes(32).value();
  EXPECT_EQ(secret.size(), 32);
  EXPECT_TRUE(same_secret(secret, std::string(secret)));
  EXPECT_FALSE(same_secret(secret, secret.substr(0, 31)));
  EXPECT_FALSE(same_secret(secret, random_bytes(32).value()));
}

TEST(AesGcm, matches_the_published_vectors) {
  const std::string zeros(32, '\0');
  const AesGcm gcm{zeros, std::string_view(zeros).substr(0, 12)};
  // Cases 13 and 14 of the GCM specification.
  EXPECT_EQ(hex_encode(gcm.seal({}).value()), "530f8afbc74536b9a963b4f1c4cb738b");
  EXPECT_EQ(hex_encode(gcm.seal(zeros.substr(0, 16)).value()),
            "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919");
}

TEST(AesGcm, nothing_that_was_changed_opens) {
  std::string key(32, 'k');
  std::string nonce(12, 'n');
  std::string context = "name";
  const AesGcm gcm{key, nonce, context};
  std::string sealed = gcm.seal("plain").value();
  for (std::string* input : {&key, &nonce, &context, &sealed}) {
    for (char& byte : *input) {
      byte ^= 1;
      EXPECT_TRUE(failed_with(gcm.open(sealed), Code::malformed));
      byte ^= 1;
    }
  }
  for (std::size_t size = 0; size < sealed.size(); ++size) {
    EXPECT_TRUE(failed_with(gcm.open(sealed.substr(0, size)), Code::malformed));
  }
  EXPECT_EQ(gcm.open(sealed).value(), "plain");
  EXPECT_TRUE(failed_with(AesGcm{"short", nonce}.seal("plain"), Code::invalid));
  EXPECT_TRUE(failed_with(AesGcm{key, "short"}.seal("plain"), Code::invalid));
}

TEST(Certificates, can_be_dated_by_the_callers_clock) {
  const auto start = std::chrono::system_clock::from_time_t(1'000'000'000);
  const Identity authority = create_authority("then", {start, start + 48h}).value();
  const CertificateRequest request{.common_name = "leaf", .client = true};
  const Identity leaf = issue_certificate(authority, request, {start, start + 1h}).value();
  EXPECT_EQ(certificate_expiry(authority.certificate).value(), start + 48h);
  EXPECT_EQ(certificate_expiry(leaf.certificate).value(), start + 1h);
  EXPECT_TRUE(check_issued_by(leaf, authority.certificate));
  EXPECT_TRUE(failed_with(issue_certificate(authority, request, {start, start}), Code::invalid));
}

}  // namespace
}  // namespace keelson::net::crypto_tests
