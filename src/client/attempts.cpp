#include "attempts.h"

#include <algorithm>
#include <condition_variable>
#include <random>

#include <fmt/format.h>

#include <keelson/core/backoff.h>
#include <keelson/core/text.h>

#include "hooks.h"
#include "session.h"
#include "status.h"

namespace keelson::detail {
namespace {

using namespace std::chrono_literals;

constexpr Backoff retry_backoff{.initial = 50ms, .limit = 2s};
constexpr std::size_t max_error_body = std::size_t{1} << 20;

bool is_success(int status) { return status >= 200 && status < 300; }

// A random UUID. The server files a request under the ID that it brings, so a write whose answer
// is lost can still be found.
std::string new_request_id() {
  thread_local std::mt19937_64 random = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  const std::uint64_t high = random();
  const std::uint64_t low = random();
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xffff,
                     high & 0xfff, 0x8000 | (low >> 50), low & 0xffff'ffff'ffff);
}

// What has come of an error's body. It only improves the message, so it isn't waited for long.
std::string read_error_body(net::ResponseStream& stream, const std::stop_token& stop) {
  const net::Deadline until = deadline_after(5s);
  std::string body;
  while (body.size() < max_error_body) {
    const auto chunk = stream.read(stop, until);
    if (!chunk || chunk->empty()) break;
    body += *chunk;
  }
  return body;
}

}  // namespace

net::Deadline deadline_after(std::chrono::milliseconds timeout) {
  return timeout > 24h * 365 ? net::no_deadline : Instant::clock::now() + timeout;
}

std::optional<Duration> retry_delay(const Operation& operation,
                                    const Result<net::Response>& outcome, int retry) {
  if (!outcome) {
    const std::string& reason = outcome.error().reason;
    if (reason == net::reason_unprocessed) return retry == 1 ? 0s : retry_backoff.delay(retry - 1);
    if (reason != net::reason_connection_lost || operation.is_write()) return std::nullopt;
    return retry_backoff.delay(retry);
  }
  const std::string_view retry_after = net::find_header(outcome->headers, "retry-after");
  if (outcome->status != 429 && (outcome->status < 500 || retry_after.empty())) return std::nullopt;
  // That is the answer to the question, and no sign of overload.
  if (operation.subresource == "eviction" &&
      outcome->body.find("DisruptionBudget") != std::string::npos) {
    return std::nullopt;
  }
  const std::int64_t seconds = std::min<std::int64_t>(parse_int(retry_after).value_or(0), 3600);
  return seconds > 0 ? jittered(std::chrono::seconds(seconds), 0.2) : retry_backoff.delay(retry);
}

Attempts::Attempts(const Client& client, Operation operation, std::stop_token stop,
                   std::optional<net::Deadline> deadline)
    : client_(client),
      operation_(std::move(operation)),
      stop_(stop_for(client, std::move(stop))),
      deadline_(deadline.value_or(deadline_after(client.timeout_))),
      extends_for_login_(!deadline && !client.lease_) {}

const net::HttpClient& Attempts::http(const Client& client) { return client.session_->http; }

Result<Operation> Attempts::operation_of(const Client& client, const Write& write) {
  return write_operation(write, client.protobuf_, client.field_manager_);
}

std::chrono::milliseconds Attempts::timeout_of(const Client& client) { return client.timeout_; }

std::stop_token Attempts::stop_for(const Client& client, std::stop_token given) {
  if (given.stop_possible()) return given;
  return client.stop_;
}

Failure Attempts::failure(const Error& error) const { return fail(error.during(operation_.text)); }

Result<net::Request> Attempts::build_request() {
  Session& session = *client_.session_;
  const Instant asked = Instant::clock::now();
  Credentials::Current current = KEELSON_TRY(session.credentials.get(stop_, deadline_));
  // A person who takes minutes to log in must not then be told that the request timed out.
  const Duration waited = Instant::clock::now() - asked;
  if (waited > 1s && extends_for_login_ && deadline_ != net::no_deadline) deadline_ += waited;
  generation_ = current.generation;

  net::Request request{.method = operation_.method,
                       .url = session.base_url + operation_.target,
                       .headers = session.headers,
                       .body = operation_.body,
                       .lane = client_.lease_ ? net::Lane::lease : net::Lane::ordinary,
                       .deadline = deadline_,
                       // Every sending of a write passes the guards.
                       .resend = !operation_.is_write()};
  if (!operation_.accept.empty()) request.headers.push_back({"accept", operation_.accept});
  if (!request.body.empty()) request.headers.push_back({"content-type", operation_.content_type});
  if (operation_.is_write()) {
    request_id_ = new_request_id();
    request.headers.push_back({"audit-id", request_id_});
  }
  if (!current.authorization.empty()) {
    request.headers.push_back({"authorization", std::move(current.authorization)});
  }

  // Last, because a credential plugin can take long.
  Result<> allowed;
  const Instant asked_guards = Instant::clock::now();
  if (operation_.is_write() && !client_.lease_) {
    client_.hooks_->guards.for_each([&](const auto& guard) {
      // A guard's word doesn't last through a slow dial or a freeze: it is then asked again.
      request.start_by = asked_guards + 1s;
      if (allowed) allowed = guard();
    });
  }
  KEELSON_TRY(allowed);
  return request;
}

Result<net::Request> Attempts::prepare() {
  Result<net::Request> request = build_request();
  started_ = Instant::clock::now();
  if (request) return request;
  if (!reached_server_ && request.error().reason.empty()) request.error().reason = reason_not_sent;
  return failure(request.error());
}

bool Attempts::has_new_credentials() {
  Credentials& credentials = client_.session_->credentials;
  credentials.refused(generation_);
  if (std::exchange(renewed_, true)) return false;
  const auto current = credentials.get(stop_, deadline_);
  // If getting them failed, the next attempt says why, which helps more than the 401.
  return !current || current->generation != generation_;
}

std::optional<Instant> Attempts::conclude(Result<net::Response>& outcome) {
  Session& session = *client_.session_;
  const std::string_view audit_id = outcome ? net::find_header(outcome->headers, "audit-id") : "";
  const RequestInfo info{.method = operation_.method,
                         .verb = operation_.verb,
                         .resource = operation_.resource,
                         .subresource = operation_.subresource,
                         .host = session.host,
                         .write = operation_.is_write(),
                         .status = outcome ? outcome->status : 0,
                         .duration = Instant::clock::now() - started_,
                         .ns = operation_.key.ns,
                         .name = operation_.key.name,
                         .request_id = audit_id.empty() ? request_id_ : audit_id,
                         .dry_run = operation_.dry_run};
  client_.hooks_->observers.for_each([&](const auto& observer) { observer(info); });
  if (outcome) session.report_warnings(outcome->headers);
  if (is_success(info.status)) return std::nullopt;

  std::optional<Duration> delay;
  if (++retries_ <= session.config.max_retries) delay = retry_delay(operation_, outcome, retries_);
  if (info.status == 401 && has_new_credentials()) delay = 0s;
  outcome = failure(outcome ? error_from_status(info.status, outcome->body) : outcome.error());
  std::string& reason = outcome.error().reason;
  reached_server_ =
      reached_server_ || (reason != net::reason_unprocessed && reason != net::reason_not_connected);
  if (!reached_server_ && operation_.is_write()) reason = reason_not_sent;

  const Instant now = Instant::clock::now();
  if (!delay || now + *delay >= deadline_) return std::nullopt;
  return now + *delay;
}

Result<> Attempts::pause_until(Instant time) const {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop_, time, [] { return false; });
  if (stop_.stop_requested()) return failure({.code = Code::cancelled, .message = "cancelled"});
  return {};
}

Result<net::Response> Attempts::send() {
  while (true) {
    net::Request request = KEELSON_TRY(prepare());
    Result<net::Response> outcome = http(client_).send(std::move(request), stop_);
    const std::optional<Instant> again = conclude(outcome);
    if (!again) return outcome;
    KEELSON_TRY(pause_until(*again));
  }
}

Result<net::ResponseStream> Attempts::open(net::Lane lane) {
  while (true) {
    net::Request request = KEELSON_TRY(prepare());
    if (lane != net::Lane::ordinary) request.lane = lane;
    Result<net::ResponseStream> stream = http(client_).open(std::move(request), stop_);
    Result<net::Response> outcome;
    if (stream) {
      outcome = net::Response{.status = stream->status(), .headers = stream->headers()};
      if (!is_success(outcome->status)) outcome->body = read_error_body(*stream, stop_);
    } else {
      outcome = fail(stream.error());
    }
    const std::optional<Instant> again = conclude(outcome);
    if (outcome) return stream;
    if (!again) return fail(std::move(outcome.error()));
    KEELSON_TRY(pause_until(*again));
  }
}

}  // namespace keelson::detail
