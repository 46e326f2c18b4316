#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <openssl/err.h>
#include <openssl/pem.h>

#include <keelson/core/result.h>

/// Owning handles for OpenSSL, for the two files that call it.
namespace keelson::edge::x509 {

struct Free {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(BIGNUM* number) const { BN_free(number); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

/// `read` is one of the PEM_read_bio functions.
template <class T>
Result<Owned<T>> read_pem(T* (*read)(BIO*, T**, pem_password_cb*, void*), std::string_view text,
                          std::string_view what) {
  const Owned<BIO> source(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  // Without this, OpenSSL would prompt on the terminal.
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  Owned<T> value(source ? read(source.get(), nullptr, no_passphrase, nullptr) : nullptr);
  ERR_clear_error();
  if (!value) return fail(Code::invalid, std::string(what) + " is not in PEM form");
  return value;
}

/// The SHA-256 of its DER form.
inline std::string fingerprint(const X509* certificate) {
  std::string digest(32, '\0');
  auto* const bytes = reinterpret_cast<unsigned char*>(digest.data());
  if (X509_digest(certificate, EVP_sha256(), bytes, nullptr) != 1) digest.clear();
  return digest;
}

}  // namespace keelson::edge::x509
