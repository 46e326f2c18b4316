#include "pki/x509.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/net/crypto.h>

namespace keelson::etcd::pki {
namespace {

using Memory = std::unique_ptr<BIO, decltype(&BIO_free)>;
using PrivateKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

constexpr std::size_t most_certificates = 64;

Memory memory_of(std::string_view text) {
  text = text.substr(0, std::size_t{1} << 20);  // No Secret is larger.
  return {BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())),
          BIO_free};
}

// An empty passphrase keeps OpenSSL from prompting on the terminal.
void* empty_passphrase() { return const_cast<char*>(""); }

PrivateKey read_key(std::string_view pem) {
  PrivateKey key(
      PEM_read_bio_PrivateKey(memory_of(pem).get(), nullptr, nullptr, empty_passphrase()),
      EVP_PKEY_free);
  ERR_clear_error();
  return key;
}

std::string pem_of(X509* certificate) {
  const Memory out(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_X509(out.get(), certificate);
  char* text = nullptr;
  const long size = BIO_get_mem_data(out.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

/// From 1970 to 2200, so that no sum or difference overflows.
Time time_of(const ASN1_TIME* time) {
  std::tm parts{};
  if (ASN1_TIME_to_tm(time, &parts) != 1) return {};
  return Time::clock::from_time_t(std::clamp<std::time_t>(::timegm(&parts), 0, 7'258'118'400));
}

std::string address_text(int family, const void* bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, bytes, text.data(), text.size());
  return text.data();
}

std::set<std::string> hosts_of(X509* certificate) {
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  std::set<std::string> hosts;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    int type = 0;
    const auto* value = static_cast<const ASN1_STRING*>(
        GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), i), &type));
    if (type != GEN_DNS && type != GEN_IPADD) continue;
    const std::string_view bytes(reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)),
                                 static_cast<std::size_t>(ASN1_STRING_length(value)));
    if (type == GEN_DNS) {
      hosts.insert(to_lower(bytes));
    } else if (bytes.size() == 4 || bytes.size() == 16) {
      hosts.insert(address_text(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data()));
    }
  }
  return hosts;
}

Bundle parse_bundle(std::string_view pem) {
  const Memory source = memory_of(pem);
  Bundle bundle;
  while (bundle.size() < most_certificates) {
    X509* const next = PEM_read_bio_X509(source.get(), nullptr, nullptr, empty_passphrase());
    if (next == nullptr) break;
    bundle.push_back({.pem = pem_of(next),
                      .not_before = time_of(X509_get0_notBefore(next)),
                      .not_after = time_of(X509_get0_notAfter(next)),
                      .hosts = hosts_of(next),
                      .is_authority = X509_check_ca(next) != 0,
                      .parsed = std::shared_ptr<X509>(next, X509_free)});
  }
  ERR_clear_error();
  return bundle;
}

/// OpenSSL 3 is slow to decode a key, and every pass over a cluster reads the same ones.
template <class T>
class Remembered {
 public:
  template <class Compute>
  T get(std::string_view input, Compute compute) {
    const std::string digest = net::sha256(input);
    std::unique_lock lock(mutex_);
    if (const auto found = results_.find(digest); found != results_.end()) return found->second;
    lock.unlock();
    T result = compute();
    lock.lock();
    if (results_.size() >= 1024) results_.clear();
    results_.emplace(digest, result);
    return result;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, T> results_;
};

/// It starts a little early, for clocks that lag.
net::Validity validity_from(Time now, Duration lifetime) {
  return {now - std::min<Duration>(std::chrono::minutes(5), lifetime / 20), now + lifetime};
}

}  // namespace

bool Certificate::signed_by(const Certificate& authority) const {
  const bool verified = X509_verify(parsed.get(), X509_get0_pubkey(authority.parsed.get())) == 1 &&
                        X509_NAME_cmp(X509_get_issuer_name(parsed.get()),
                                      X509_get_subject_name(authority.parsed.get())) == 0;
  ERR_clear_error();
  return verified;
}

bool Certificate::has_key(std::string_view private_key) const {
  static Remembered<bool> answers;
  return answers.get(pem + std::string(private_key), [&] {
    const PrivateKey key = read_key(private_key);
    const bool matches = key && X509_check_private_key(parsed.get(), key.get()) == 1;
    ERR_clear_error();
    return matches;
  });
}

Bundle read_certificates(std::string_view pem) {
  static Remembered<Bundle> bundles;
  return bundles.get(pem, [&] { return parse_bundle(pem); });
}

std::string to_pem(const Bundle& bundle) {
  std::string text;
  for (const Certificate& certificate : bundle) text += certificate.pem;
  return text;
}

std::string canonical_host(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET6, host.c_str(), &address) == 1 ? address_text(AF_INET6, &address) : host;
}

Result<net::Identity> new_authority(Time now, Duration lifetime) {
  // Two are trusted during a rotation, and some clients tell them apart only by name.
  return net::create_authority("etcd-ca-" + random_suffix(8), validity_from(now, lifetime));
}

Result<net::Identity> new_leaf(const net::Identity& authority,
                               const net::CertificateRequest& request, Time now,
                               Duration lifetime) {
  return net::issue_certificate(authority, request, validity_from(now, lifetime));
}

}  // namespace keelson::etcd::pki
