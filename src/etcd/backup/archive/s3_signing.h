#pragma once

#include <map>
#include <string>

#include <keelson/net/http.h>

#include "store.h"

namespace keelson::etcd::backup {

struct S3Request {
  std::string method = "GET";
  std::string host;  ///< As the Host header will have it.
  std::string path;  ///< Not encoded.
  std::map<std::string, std::string> query;
  std::string body;

  /// The encoded path and query, which are sent just as they are signed.
  [[nodiscard]] std::string target() const;
};

/// The headers of AWS Signature Version 4, which covers the body too.
[[nodiscard]] net::Headers sign(const S3Request& request, const S3Credentials& credentials,
                                const std::string& region, Time now);

}  // namespace keelson::etcd::backup
