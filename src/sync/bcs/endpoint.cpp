#include "bcs/endpoint.h"

#include <keelson/core/file.h>
#include <keelson/core/text.h>

namespace keelson::sync::bcs {
namespace {

constexpr std::size_t requests_at_once = 8;
constexpr std::chrono::seconds write_timeout{5};
constexpr std::chrono::seconds read_timeout{30};

Result<Json> data_of(const Call& call, const Result<net::Response>& response) {
  const std::string operation = call.method + " " + printable(call.path);
  // To a mirror, `invalid` and `conflict` have meanings of their own.
  if (!response) return fail({Code::unavailable, response.error().message, operation});
  Json reply = Json::parse(response->body).value_or(Json());
  const bool enveloped = reply.get("code").is_int();
  // The IP service has no `result`.
  if (response->status / 100 == 2 && enveloped && reply.get("code").int_or() == 0 &&
      reply.get("result").bool_or(true)) {
    return std::move(reply["data"]);
  }
  const std::string_view said = reply.get("message").string_or();
  const bool missing = enveloped && said.find("resource does not exist") != std::string_view::npos;
  std::string message = "the server answered " + std::to_string(response->status);
  message += enveloped ? " with code " + reply.get("code").dump() + ": " + quote(said)
                       : ", but not as a BCS service does; check the URL";
  return fail(
      {missing ? Code::not_found : Code::unavailable, message, operation, response->status});
}

}  // namespace

Result<Endpoint> Endpoint::open(std::string_view url, std::string_view own_parameter) {
  const net::Url parsed = KEELSON_TRY(net::Url::parse(url));
  if ((parsed.scheme != "http" && parsed.scheme != "https") || !parsed.user.empty() ||
      !parsed.password.empty()) {
    return fail(Code::invalid, "a BCS service takes http or https, and no user or password");
  }
  net::HttpClientOptions options{.proxy = net::ProxyOptions::from_environment()};
  std::string own;
  const std::size_t mark = std::min(parsed.target.find('?'), parsed.target.size());
  const std::string query = parsed.target.substr(std::min(mark + 1, parsed.target.size()));
  for (const std::string_view pair : split(query, '&')) {
    if (pair.empty()) continue;
    const std::string_view name = pair.substr(0, pair.find('='));
    const std::string value =
        net::percent_decode(pair.substr(std::min(name.size() + 1, pair.size())));
    std::string* pem = name == "ca"     ? &options.tls.authority
                       : name == "cert" ? &options.tls.certificate
                       : name == "key"  ? &options.tls.key
                                        : nullptr;
    if (pem != nullptr && parsed.scheme == "https") {
      *pem = KEELSON_TRY(read_text_file(value));
    } else if (name == own_parameter && !name.empty()) {
      own = value;
    } else {
      return fail(Code::invalid, "the URL can't take the parameter " + quote(name) +
                                     "; with https it takes ca, cert and key");
    }
  }

  Endpoint endpoint(KEELSON_TRY(net::HttpClient::create(std::move(options))));
  endpoint.base_ = parsed.origin() + parsed.target.substr(0, mark);
  while (endpoint.base_.ends_with('/')) endpoint.base_.pop_back();
  endpoint.own_parameter_ = std::move(own);
  return endpoint;
}

net::Request Endpoint::request_for(const Call& call) const {
  net::Request request{.method = call.method,
                       .url = base_ + call.path,
                       .body = call.body,
                       .deadline = std::chrono::steady_clock::now() +
                                   (call.method == "GET" ? read_timeout : write_timeout),
                       .max_body = Json::max_bytes};
  if (!call.body.empty()) request.headers.push_back({"Content-Type", "application/json"});
  return request;
}

Result<Json> Endpoint::send(const Call& call, const std::stop_token& stop) const {
  return data_of(call, client_.send(request_for(call), stop));
}

Result<> Endpoint::send_all(const std::vector<std::vector<Call>>& chains) const {
  net::RequestGroup group(client_);
  std::vector<std::size_t> steps(chains.size());
  std::size_t started = 0;
  Result<> outcome;
  while (true) {
    for (; outcome && started < chains.size() && group.pending() < requests_at_once; ++started) {
      group.start(started, request_for(chains[started].front()));
    }
    // Those in flight are awaited even after a failure, so that a retry can't overtake them.
    const auto finished = group.next();
    if (!finished) return outcome;
    const std::size_t index = finished->tag;
    const Call& call = chains[index][steps[index]];
    const Result<Json> data = data_of(call, finished->response);
    if (!data && !(call.method == "DELETE" && failed_with(data, Code::not_found))) {
      if (outcome) outcome = fail(data.error());
    } else if (++steps[index] < chains[index].size()) {
      group.start(index, request_for(chains[index][steps[index]]));
    }
  }
}

}  // namespace keelson::sync::bcs
