#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/core/time.h>
#include <keelson/net/http_client.h>

#include "bytes.h"

namespace keelson::etcd::backup {

/// One folder of a volume or a bucket. One thread uses it at a time.
class Store {
 public:
  virtual ~Store() = default;

  /// The file appears whole or not at all.
  [[nodiscard]] virtual Result<> write(const std::string& name, const Source& source) = 0;
  /// A missing file is `Code::not_found`.
  [[nodiscard]] virtual Result<> read(const std::string& name, const Sink& sink) = 0;
  /// The names of the files, in no set order.
  [[nodiscard]] virtual Result<std::vector<std::string>> list() = 0;
  /// It is no error if the file has gone.
  [[nodiscard]] virtual Result<> remove(const std::string& name) = 0;
};

/// The folder is made by the first write.
[[nodiscard]] std::unique_ptr<Store> volume_store(std::string folder);

struct S3Credentials {
  std::string access_key;
  std::string secret_key;
  std::string session_token;
};

/// Nothing is looked up anywhere else: requests go to `endpoint` alone, signed with `credentials`.
struct S3Options {
  std::string endpoint;  ///< `https://host[:port]`
  std::string region = "us-east-1";
  std::string bucket;
  std::string folder;           ///< Without a slash at either end.
  bool virtual_hosted = false;  ///< The bucket goes before the host, and not in the path.
  S3Credentials credentials;
  std::string authority;  ///< PEM. Empty: the system's roots.
  net::ProxyOptions proxy;
  /// What a write holds in memory. A file may have 10,000 parts, of at least 5 MiB.
  std::size_t part_size = std::size_t{16} << 20;
  Duration first_retry = std::chrono::milliseconds(500);
};

[[nodiscard]] Result<std::unique_ptr<Store>> s3_store(S3Options options, std::stop_token stop = {});

}  // namespace keelson::etcd::backup
