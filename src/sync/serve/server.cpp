#include "server.h"

#include <map>
#include <memory>

#include <keelson/core/log.h>
#include <keelson/core/text.h>

#include "routes.h"
#include "watch.h"

namespace keelson::sync::serve {
namespace {

constexpr std::size_t max_server_connections = 512;
constexpr std::size_t max_warnings = 10;

Words segments_of(std::string_view path) {
  Words segments;
  for (const std::string_view part : split(path, '/')) {
    if (!part.empty()) segments.push_back(net::percent_decode(part));
  }
  return segments;
}

net::ServerResponse refusal_for(const Error& error) {
  const Json status = status_of(error);
  net::ServerResponse response = json_response(status);
  response.status = static_cast<int>(status["code"].int_or());
  if (response.status == 401) response.headers.push_back({"WWW-Authenticate", "Bearer"});
  if (response.status == 405) response.headers.push_back({"Allow", "GET, HEAD"});
  if (response.status == 429) response.headers.push_back({"Retry-After", "1"});
  return response;
}

void add_warnings(net::ServerResponse& response, Words warnings) {
  if (const std::size_t count = warnings.size(); count > max_warnings) {
    warnings.resize(max_warnings);
    warnings.push_back("and " + std::to_string(count - max_warnings) + " more");
  }
  for (const std::string& warning : warnings) {
    const std::string quoted = Json(printable(truncate(warning, 1000))).dump();
    response.headers.push_back({"Warning", "299 - " + quoted});
  }
}

void add_browser_rules(net::ServerResponse& response) {
  response.headers.insert(
      response.headers.end(),
      {{"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"},
       {"Cross-Origin-Opener-Policy", "same-origin"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "no-referrer"},
       {"Cache-Control", "no-store"}});
}

class Gate {
 public:
  Gate(Reader& reader, ServerOptions options)
      : reader_(reader), options_(std::move(options)), latest_(reader) {
    allowances_.try_emplace("", options_.limits, *options_.clock);
    for (const Credential& one : options_.credentials) {
      allowances_.try_emplace(one.grant.name, options_.limits, *options_.clock);
    }
  }

  net::ServerResponse handle(const net::ServerRequest& request) {
    Answer answer = route(request);
    net::ServerResponse response = answer ? *std::move(answer) : refusal_for(answer.error());
    add_browser_rules(response);
    log::debug("request", {{"path", request.path}, {"status", response.status}});
    return response;
  }

 private:
  Answer route(const net::ServerRequest& request) {
    const bool open = options_.credentials.empty();
    if (open) KEELSON_TRY(check_local_host(request));
    if (request.method != "GET" && request.method != "HEAD") {
      return fail({.message = "this is a read-only mirror", .status = 405});
    }
    const Words path = segments_of(request.path);
    if (auto file = web_file(path)) return *std::move(file);
    if (path.size() == 1 && has_word({"healthz", "livez", "readyz"}, path[0])) {
      if (path[0] == "readyz") KEELSON_TRY(latest_.get());
      return net::ServerResponse{.body = "ok\n"};
    }
    if (open) {
      KEELSON_TRY(check_same_origin(request));
      return answer_as({}, request, path);
    }
    return answer_as(KEELSON_TRY(authenticate(options_.credentials, request))->grant, request,
                     path);
  }

  Answer answer_as(const Grant& grant, const net::ServerRequest& request, Segments path) {
    const bool for_page = path.size() >= 2 && path[0] == "ui" && path[1] == "api";
    const bool watch = !for_page && is_set(request, "watch");
    const Allowance::Ticket ticket = KEELSON_TRY(allowances_.at(grant.name).admit(watch));
    View view = KEELSON_TRY(View::open(reader_, grant, request.stop, options_.limits.search_time));
    const auto exchange =
        std::make_shared<Exchange>(Exchange{request, std::move(view), *options_.clock, latest_});
    Answer answer =
        for_page ? answer_page(*exchange, path.subspan(2)) : answer_kubernetes(*exchange, path);
    net::ServerResponse response = answer ? *std::move(answer) : refusal_for(answer.error());
    add_warnings(response, exchange->warnings);
    if (response.stream) {
      response.stream = [exchange, ticket, body = std::move(response.stream)](const auto& send) {
        body(send);
      };
    }
    return response;
  }

  Reader& reader_;
  const ServerOptions options_;
  LatestPosition latest_;
  std::map<std::string, Allowance> allowances_;
};

}  // namespace

Result<net::HttpServer> start_server(Reader& reader, ServerOptions options) {
  if (!is_loopback(options.address) &&
      (options.tls.certificate.empty() || options.credentials.empty())) {
    return fail(Code::invalid, "to listen on " + quote(options.address) +
                                   ", give --tls-cert, --tls-key and --credentials; "
                                   "without them only loopback is allowed");
  }
  net::HttpServerOptions http{
      .address = options.address == "localhost" ? "127.0.0.1" : options.address,
      .port = options.port,
      .certificate = options.tls.certificate,
      .key = options.tls.private_key,
      .max_connections = max_server_connections,
      .max_body_bytes = std::size_t{64} << 10};
  const auto gate = std::make_shared<Gate>(reader, std::move(options));
  return net::HttpServer::start(
      std::move(http), [gate](const net::ServerRequest& request) { return gate->handle(request); });
}

}  // namespace keelson::sync::serve
