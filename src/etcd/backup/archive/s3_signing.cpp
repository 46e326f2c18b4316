#include "s3_signing.h"

#include <keelson/core/hex.h>
#include <keelson/core/text.h>
#include <keelson/net/crypto.h>

namespace keelson::etcd::backup {
namespace {

std::string canonical_path(const S3Request& request) {
  std::string path;
  for (const std::string_view segment : split(request.path, '/')) {
    path += net::percent_encode(segment) + '/';
  }
  path.pop_back();
  return path;
}

std::string canonical_query(const S3Request& request) {
  std::string query;
  for (const auto& [name, value] : request.query) {
    if (!query.empty()) query += '&';
    query += net::percent_encode(name) + '=' + net::percent_encode(value);
  }
  return query;
}

}  // namespace

std::string S3Request::target() const {
  return canonical_path(*this) + (query.empty() ? "" : '?' + canonical_query(*this));
}

net::Headers sign(const S3Request& request, const S3Credentials& credentials,
                  const std::string& region, Time now) {
  std::string stamp = format_time(now);
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  const std::string payload = net::sha256_hex(request.body);
  // In the order of their names.
  net::Headers headers{{"x-amz-content-sha256", payload}, {"x-amz-date", stamp}};
  if (!credentials.session_token.empty()) {
    headers.push_back({"x-amz-security-token", credentials.session_token});
  }

  std::string names = "host";
  std::string canonical = request.method + '\n' + canonical_path(request) + '\n' +
                          canonical_query(request) + "\nhost:" + request.host + '\n';
  for (const net::Header& header : headers) {
    names += ';' + header.name;
    canonical += header.name + ':' + header.value + '\n';
  }
  canonical += '\n' + names + '\n' + payload;

  const std::string scope = stamp.substr(0, 8) + '/' + region + "/s3/aws4_request";
  std::string key = "AWS4" + credentials.secret_key;
  for (const std::string_view part : split(scope, '/')) key = net::hmac_sha256(key, part);
  const std::string signature = hex_encode(net::hmac_sha256(
      key, "AWS4-HMAC-SHA256\n" + stamp + '\n' + scope + '\n' + net::sha256_hex(canonical)));
  headers.push_back({"authorization", "AWS4-HMAC-SHA256 Credential=" + credentials.access_key +
                                          '/' + scope + ",SignedHeaders=" + names +
                                          ",Signature=" + signature});
  return headers;
}

}  // namespace keelson::etcd::backup
