#include <algorithm>

#include <keelson/core/backoff.h>
#include <keelson/core/clock.h>
#include <keelson/core/text.h>
#include <keelson/net/http_client.h>

#include "s3_signing.h"
#include "store.h"

namespace keelson::etcd::backup {
namespace {
namespace s3 {

constexpr int attempts = 4;
constexpr std::size_t max_reply = std::size_t{4} << 20;
constexpr std::size_t max_pages = 1000;
constexpr std::size_t max_parts = 10000;
constexpr std::chrono::minutes request_timeout{5};
constexpr std::chrono::minutes stall_timeout{1};

std::string unescape(std::string_view text) {
  constexpr std::pair<std::string_view, char> entities[] = {
      {"&amp;", '&'},   {"&lt;", '<'},  {"&gt;", '>'},  {"&quot;", '"'},
      {"&apos;", '\''}, {"&#34;", '"'}, {"&#39;", '\''}};
  std::string plain;
  while (!text.empty()) {
    const auto* entity =
        std::ranges::find_if(entities, [&](const auto& e) { return text.starts_with(e.first); });
    const bool found = entity != std::end(entities);
    plain += found ? entity->second : text.front();
    text.remove_prefix(found ? entity->first.size() : 1);
  }
  return plain;
}

/// The text of each element with this name. Those that we read have no attributes or children.
std::vector<std::string> elements(std::string_view xml, const std::string& name) {
  std::vector<std::string> found;
  const std::string start = '<' + name + '>';
  for (std::size_t at = xml.find(start); at != std::string_view::npos; at = xml.find(start)) {
    xml.remove_prefix(at + start.size());
    found.push_back(unescape(xml.substr(0, xml.find('<'))));
  }
  return found;
}

std::string element(std::string_view xml, const std::string& name) {
  const std::vector<std::string> found = elements(xml, name);
  return found.empty() ? std::string() : found.front();
}

/// Only the code is repeated, since the rest of a refusal may quote the request's credentials.
Failure refusal(int status, std::string_view body) {
  Error error{.code = Code::invalid, .status = status, .reason = element(body, "Code")};
  error.message =
      "the store answered " + std::to_string(status) + ' ' + printable(truncate(error.reason, 64));
  if (error.reason == "NoSuchBucket") {
    error.message += ". Create the bucket first";
  } else if (status == 404) {
    error.code = Code::not_found;
  } else if (status == 401 || status == 403) {
    error.code = Code::forbidden;
    error.message += ". Check the keys in credentialsSecret, and what they may do";
  } else if (status / 100 == 3 || error.reason == "AuthorizationHeaderMalformed") {
    error.message += ". Check that the endpoint and region are the bucket's";
  } else if (status == 200 || status == 408 || status == 429 || status >= 500 ||
             error.reason == "RequestTimeout") {
    error.code = Code::unavailable;
  }
  return fail(std::move(error));
}

class Bucket final : public Store {
 public:
  Bucket(S3Options options, const net::Url& endpoint, net::HttpClient http, std::stop_token stop)
      : options_(std::move(options)),
        scheme_(endpoint.scheme),
        host_(endpoint.authority()),
        http_(std::move(http)),
        stop_(std::move(stop)) {
    if (endpoint.port == (scheme_ == "https" ? 443 : 80)) host_.resize(host_.rfind(':'));
    if (options_.virtual_hosted) host_ = options_.bucket + '.' + host_;
  }

  Result<> write(const std::string& name, const Source& source) override {
    Upload upload{.name = name};
    Result<> written = source([&](std::string_view piece) -> Result<> {
      if (upload.pending.size() >= options_.part_size) KEELSON_TRY(send_part(upload));
      upload.pending += piece;
      return {};
    });
    if (written) written = complete(upload);
    if (!written && !upload.id.empty()) {
      // Also when we are told to stop: the parts would be kept, and paid for.
      net::Request abort = signed_request(on(name, "DELETE", {{"uploadId", upload.id}}));
      abort.deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
      std::ignore = http_.send(std::move(abort));
    }
    return written;
  }

  Result<> read(const std::string& name, const Sink& sink) override {
    const S3Request request = on(name, "GET");
    std::optional<net::ResponseStream> body;
    KEELSON_TRY(retrying(request, [&]() -> Result<> {
      body.emplace(KEELSON_TRY(http_.open(signed_request(request, false), stop_)));
      if (body->status() == 200) return {};
      return refusal(body->status(), body->read_all(max_reply, stop_).value_or(""));
    }));
    for (;;) {
      const auto piece = body->read(stop_, std::chrono::steady_clock::now() + stall_timeout);
      if (!piece) return fail(piece.error().during(describe(request)));
      if (piece->empty()) return {};
      KEELSON_TRY(sink(*piece));
    }
  }

  Result<std::vector<std::string>> list() override {
    const std::string prefix = options_.folder + '/';
    S3Request request{.host = host_,
                      .path = options_.virtual_hosted ? "/" : '/' + options_.bucket,
                      .query = {{"list-type", "2"}, {"prefix", prefix}, {"delimiter", "/"}}};
    std::vector<std::string> names;
    for (std::size_t page = 0; page < max_pages; ++page) {
      const std::string xml = KEELSON_TRY(send(request)).body;
      if (xml.find("<ListBucketResult") == std::string::npos) return not_s3(request);
      for (const std::string& key : elements(xml, "Key")) {
        if (key.starts_with(prefix)) names.push_back(key.substr(prefix.size()));
      }
      if (element(xml, "IsTruncated") != "true") return names;
      request.query["continuation-token"] = element(xml, "NextContinuationToken");
    }
    return fail(Code::limit_exceeded, describe(request) + ": the list has over 1,000 pages");
  }

  Result<> remove(const std::string& name) override {
    const auto removed = send(on(name, "DELETE"));
    if (!removed && removed.error().code != Code::not_found) return fail(removed.error());
    return {};
  }

 private:
  struct Upload {
    std::string name;
    std::string pending;
    std::string id;  ///< Empty until there is a second part.
    std::size_t count = 0;
    std::string parts;  ///< As XML.
  };

  Result<> send_part(Upload& upload) {
    if (upload.id.empty()) {
      const S3Request begin = on(upload.name, "POST", {{"uploads", ""}});
      upload.id = element(KEELSON_TRY(send(begin)).body, "UploadId");
      if (upload.id.empty()) return not_s3(begin);
    }
    if (++upload.count > max_parts) return fail(Code::limit_exceeded, "the file is too large");
    const std::string number = std::to_string(upload.count);
    S3Request request = on(upload.name, "PUT", {{"partNumber", number}, {"uploadId", upload.id}});
    request.body = std::exchange(upload.pending, {});
    const net::Response response = KEELSON_TRY(send(request));
    const std::string tag(net::find_header(response.headers, "etag"));
    if (tag.empty() || tag.find_first_of("<&") != std::string::npos) return not_s3(request);
    upload.parts += "<Part><PartNumber>" + number + "</PartNumber><ETag>" + tag + "</ETag></Part>";
    return {};
  }

  Result<> complete(Upload& upload) {
    S3Request request = on(upload.name, "PUT");
    if (upload.id.empty()) {
      request.body = std::move(upload.pending);
    } else {
      if (!upload.pending.empty()) KEELSON_TRY(send_part(upload));
      request = on(upload.name, "POST", {{"uploadId", upload.id}});
      request.body = "<CompleteMultipartUpload>" + upload.parts + "</CompleteMultipartUpload>";
    }
    KEELSON_TRY(send(request));
    return {};
  }

  [[nodiscard]] S3Request on(const std::string& name, std::string method,
                             std::map<std::string, std::string> query = {}) const {
    const std::string bucket = options_.virtual_hosted ? "" : '/' + options_.bucket;
    return {std::move(method), host_, bucket + '/' + options_.folder + '/' + name,
            std::move(query)};
  }

  [[nodiscard]] std::string describe(const S3Request& request) const {
    return request.method + ' ' + scheme_ + "://" + host_ + printable(request.path);
  }

  [[nodiscard]] Failure not_s3(const S3Request& request) const {
    return fail(Code::invalid, describe(request) + ": the answer isn't S3's. Check the endpoint");
  }

  /// A download has no deadline, since it may be long. It fails if it stalls.
  [[nodiscard]] net::Request signed_request(const S3Request& request, bool bounded = true) const {
    return {
        .method = request.method,
        .url = scheme_ + "://" + host_ + request.target(),
        .headers = sign(request, options_.credentials, options_.region, Clock::system().wall()),
        .body = request.body,
        .deadline = bounded ? std::chrono::steady_clock::now() + request_timeout : net::no_deadline,
        .max_body = max_reply};
  }

  Result<net::Response> send(const S3Request& request) const {
    net::Response response;
    KEELSON_TRY(retrying(request, [&]() -> Result<> {
      response = KEELSON_TRY(http_.send(signed_request(request), stop_));
      // Completing an upload can fail after its status has been sent.
      if (response.status / 100 == 2 && response.body.find("<Error>") == std::string::npos) {
        return {};
      }
      return refusal(response.status, response.body);
    }));
    return response;
  }

  Result<> retrying(const S3Request& request, const std::function<Result<>()>& attempt) const {
    for (int failures = 1;; ++failures) {
      const Result<> result = attempt();
      if (result) return {};
      const Code code = result.error().code;
      if ((code != Code::unavailable && code != Code::timeout) || failures == attempts ||
          !Clock::system().sleep_for(Backoff{options_.first_retry}.delay(failures), stop_)) {
        Error error = result.error();
        error.operation = describe(request);
        return fail(std::move(error));
      }
    }
  }

  S3Options options_;
  std::string scheme_;
  std::string host_;
  net::HttpClient http_;
  std::stop_token stop_;
};

}  // namespace s3
}  // namespace

Result<std::unique_ptr<Store>> s3_store(S3Options options, std::stop_token stop) {
  const auto endpoint = net::Url::parse(options.endpoint);
  if (!endpoint || !endpoint->scheme.starts_with("http") || endpoint->target != "/" ||
      !endpoint->user.empty()) {
    return fail(Code::invalid, "the S3 endpoint must be https://HOST[:PORT], or http://");
  }
  net::HttpClient http = KEELSON_TRY(
      net::HttpClient::create({.tls = {.authority = options.authority}, .proxy = options.proxy}));
  return std::make_unique<s3::Bucket>(std::move(options), *endpoint, std::move(http),
                                      std::move(stop));
}

}  // namespace keelson::etcd::backup
