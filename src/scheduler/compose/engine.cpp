#include "compose/engine.h"

#include <cstdlib>
#include <filesystem>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "compose/labels.h"

namespace keelson::scheduler::compose {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t oldest_minor_version = 41;
constexpr std::size_t requests_at_once = 16;
constexpr std::size_t longest_complaint = 2000;

Code code_of_status(int status) {
  switch (status) {
    case 401:
      return Code::unauthorized;
    case 403:
      return Code::forbidden;
    case 404:
      return Code::not_found;
    case 409:
      return Code::conflict;
    case 429:
      return Code::too_many_requests;
    default:
      return status >= 500 ? Code::unavailable : Code::invalid;
  }
}

Failure engine_refusal(int status, std::string_view body) {
  const Json json = Json::parse(body).value_or(Json());
  const std::string_view said = trim(json["message"].string_or(body));
  return fail({.code = code_of_status(status),
               .message = "the Docker engine answered " + std::to_string(status) + ": " +
                          printable(truncate(said, longest_complaint)),
               .status = status});
}

Result<std::string> private_folder() {
  std::error_code error;
  std::string path = fs::temp_directory_path(error) / "keelson-ssh-XXXXXX";
  if (!error && ::mkdtemp(path.data()) != nullptr) return path;
  return fail(Code::unavailable, "can't make a temporary folder for the SSH tunnel; check TMPDIR");
}

}  // namespace

Engine::Engine(Endpoint endpoint, net::HttpClient http, std::string tunnel_folder)
    : endpoint_(std::move(endpoint)),
      http_(std::move(http)),
      tunnel_folder_(std::move(tunnel_folder)) {}

Engine::~Engine() {
  tunnel_.reset();
  std::error_code ignored;
  if (!tunnel_folder_.empty()) fs::remove_all(tunnel_folder_, ignored);
}

Result<std::unique_ptr<Engine>> Engine::create(Endpoint endpoint) {
  net::HttpClientOptions options{.tls = endpoint.tls, .http2 = false};
  std::string folder;
  if (!endpoint.ssh_destination.empty()) {
    folder = KEELSON_TRY(private_folder());
    options.proxy.url = "unix://" + folder + "/socket";
  } else if (!endpoint.unix_socket.empty()) {
    options.proxy.url = "unix://" + endpoint.unix_socket;
  } else {
    options.proxy = net::ProxyOptions::from_environment();
  }
  net::HttpClient http = KEELSON_TRY(net::HttpClient::create(std::move(options)));
  return std::unique_ptr<Engine>(new Engine(std::move(endpoint), std::move(http), folder));
}

Result<> Engine::keep_tunnel(const Call& call) {
  const std::string socket = tunnel_folder_ + "/socket";
  const std::string log = tunnel_folder_ + "/log";
  std::error_code ignored;
  std::unique_lock lock(mutex_);
  if (!tunnel_ || !tunnel_->running()) {
    fs::remove(socket, ignored);
    fs::remove(log, ignored);
    // Through a shared master the forwarding would outlive us.
    Command ssh{"ssh",
                {"-N", "-oBatchMode=yes", "-oExitOnForwardFailure=yes", "-oControlPath=none",
                 "-oServerAliveInterval=15", "-L", socket + ":" + endpoint_.unix_socket}};
    for (const std::string& word : endpoint_.ssh_destination) ssh.arguments.push_back(word);
    tunnel_ = KEELSON_TRY(Process::start(ssh, log));
  }
  while (!fs::exists(socket, ignored)) {
    if (!tunnel_->running()) {
      const std::string said = read_file(log).value_or("");
      return fail(Code::unavailable, "ssh can't reach " + printable(endpoint_.server) + ": " +
                                         printable(truncate(trim(said), longest_complaint)));
    }
    lock.unlock();
    KEELSON_TRY(call.pause(std::chrono::milliseconds(20)));
    lock.lock();
  }
  return {};
}

Failure Engine::unreachable(Error error) {
  if (error.code != Code::unavailable) return fail(std::move(error));
  // Over a socket the URL's host means nothing.
  constexpr std::string_view stand_in = "docker:80";
  if (const std::size_t at = error.message.find(stand_in);
      at != std::string::npos && !endpoint_.unix_socket.empty()) {
    error.message.replace(at, stand_in.size(), printable(endpoint_.server));
  }
  if (error.message.ends_with("permission denied")) {
    error.code = Code::forbidden;
    error.message += "; join the group that owns the socket, usually `docker`";
  } else if (error.reason == net::reason_not_connected) {
    error.message += "; is the Docker engine running, and is this the right context?";
  }
  const std::lock_guard lock(mutex_);
  prefix_.clear();
  return fail(std::move(error));
}

Result<std::string> Engine::negotiate(const Call& call) {
  if (const std::lock_guard lock(mutex_); !prefix_.empty()) return prefix_;
  if (!tunnel_folder_.empty()) KEELSON_TRY(keep_tunnel(call));
  const auto pong = http_.send(http_request({.path = "/_ping"}, {}, call), call.stop);
  if (!pong) return unreachable(pong.error());
  if (pong->status >= 400 && pong->status != 404) return engine_refusal(pong->status, pong->body);

  // An engine refuses versions that it finds too old, and hides newer fields from the others.
  const std::string version(endpoint_.api_version.empty()
                                ? net::find_header(pong->headers, "api-version")
                                : endpoint_.api_version);
  const auto minor = version.starts_with("1.") ? parse_int(version.substr(2)) : std::nullopt;
  if (!minor && endpoint_.api_version.empty()) {
    return fail(Code::malformed, printable(endpoint_.server) + " is not a Docker engine");
  }
  if (minor.value_or(0) < oldest_minor_version) {
    return fail(Code::invalid, "the Docker API version is " + quote(version) +
                                   ", but 1.41 (Docker 20.10) or later is needed");
  }
  const std::lock_guard lock(mutex_);
  return prefix_ = "/v" + version;
}

net::Request Engine::http_request(const EngineRequest& request, const std::string& prefix,
                                  const Call& call) const {
  net::Request made{.method = request.method,
                    .url = endpoint_.url + prefix + request.path,
                    .headers = request.headers,
                    .body = request.body,
                    .deadline = call.deadline,
                    .max_body = Json::max_bytes};
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    made.url += std::exchange(separator, '&') + name + "=" + net::percent_encode(value);
  }
  if (!made.body.empty() && net::find_header(made.headers, "content-type").empty()) {
    made.headers.push_back({"Content-Type", "application/json"});
  }
  if (!endpoint_.authorization.empty()) {
    made.headers.push_back({"Authorization", endpoint_.authorization});
  }
  return made;
}

Result<Json> Engine::answer_of(Result<net::Response> response) {
  if (!response) return unreachable(std::move(response.error()));
  if (response->status == 400) {
    const std::lock_guard lock(mutex_);
    prefix_.clear();
  }
  if (response->status >= 400) return engine_refusal(response->status, response->body);
  if (response->body.empty()) return Json();
  auto json = Json::parse(response->body);
  if (json) return json;
  return fail(Code::malformed, "the Docker engine's answer is not JSON: " + json.error().message);
}

Result<Json> Engine::ask(const EngineRequest& request, const Call& call) {
  const std::string prefix = KEELSON_TRY(negotiate(call));
  return answer_of(http_.send(http_request(request, prefix, call), call.stop));
}

Result<std::vector<Result<Json>>> Engine::ask_all(const std::vector<EngineRequest>& requests,
                                                  const Call& call) {
  const std::string prefix = KEELSON_TRY(negotiate(call));
  std::vector<Result<Json>> answers(requests.size());
  net::RequestGroup group(http_);
  for (std::size_t next = 0; next < requests.size() || group.pending() > 0;) {
    for (; next < requests.size() && group.pending() < requests_at_once; ++next) {
      group.start(next, http_request(requests[next], prefix, call));
    }
    auto done = group.next(call.stop);
    if (!done) return fail(Code::cancelled, "cancelled");
    answers[done->tag] = answer_of(std::move(done->response));
  }
  return answers;
}

Result<net::ResponseStream> Engine::open(const EngineRequest& request, const Call& call) {
  const std::string prefix = KEELSON_TRY(negotiate(call));
  net::Request streamed = http_request(request, prefix, call);
  streamed.lane = net::Lane::watch;
  auto stream = http_.open(std::move(streamed), call.stop);
  if (!stream) return unreachable(stream.error());
  if (stream->status() < 400) return stream;
  return engine_refusal(stream->status(),
                        stream->read_all(std::size_t{1} << 20, call.stop).value_or(""));
}

std::string container_path(const Json& id, std::string_view rest) {
  return "/containers/" + net::percent_encode(id.string_or()) + std::string(rest);
}

std::pair<std::string, std::string> with_labels(const std::vector<std::string>& labels) {
  return {"filters", Json::object({{"label", Json::Items(labels.begin(), labels.end())}}).dump()};
}

Result<> all_gone(const Result<std::vector<Result<Json>>>& answers) {
  if (!answers) return fail(answers.error());
  for (const Result<Json>& answer : *answers) {
    if (!answer && answer.error().code != Code::not_found) return fail(answer.error());
  }
  return {};
}

}  // namespace keelson::scheduler::compose
