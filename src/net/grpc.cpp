#include <algorithm>
#include <array>

#include <keelson/core/text.h>
#include <keelson/net/grpc.h>

#include "transport.h"

namespace keelson::net {
namespace {

// A flag for compression, and the length in four bytes.
constexpr std::size_t grpc_prefix_size = 5;

constexpr auto grpc_statuses = std::to_array<std::pair<std::string_view, Code>>({
    {"OK", Code::unknown},
    {"Canceled", Code::unavailable},  // By the server: our own stop never gets this far.
    {"Unknown", Code::unknown},
    {"InvalidArgument", Code::invalid},
    {"DeadlineExceeded", Code::timeout},
    {"NotFound", Code::not_found},
    {"AlreadyExists", Code::already_exists},
    {"PermissionDenied", Code::forbidden},
    {"ResourceExhausted", Code::limit_exceeded},
    {"FailedPrecondition", Code::conflict},
    {"Aborted", Code::conflict},
    {"OutOfRange", Code::expired},
    {"Unimplemented", Code::invalid},
    {"Internal", Code::unknown},
    {"Unavailable", Code::unavailable},
    {"DataLoss", Code::unknown},
    {"Unauthenticated", Code::unauthorized},
});

Result<> grpc_outcome(const Headers& trailers) {
  const auto number = parse_int(find_header(trailers, "grpc-status"));
  if (!number) return fail(Code::malformed, "the answer has no gRPC status");
  if (*number == 0) return {};
  const bool known = *number > 0 && *number < std::ssize(grpc_statuses);
  const auto& [name, code] = grpc_statuses[known ? static_cast<std::size_t>(*number) : 2];
  const std::string message = percent_decode(find_header(trailers, "grpc-message"));
  return fail({.code = code,
               .message = message.empty() ? std::string(name) : printable(truncate(message, 1024)),
               .reason = std::string(name)});
}

}  // namespace

GrpcCall::~GrpcCall() {
  if (call_) transport_->abandon(call_);
}

Result<std::optional<std::string>> GrpcCall::next(const std::stop_token& stop, Deadline until) {
  std::string chunk;
  while (true) {
    const std::string_view rest = std::string_view(received_).substr(taken_);
    if (rest.size() >= grpc_prefix_size) {
      if (rest[0] != 0) return fail(Code::malformed, "the answer is not uncompressed gRPC");
      std::size_t size = 0;
      for (const char byte : rest.substr(1, 4)) size = size << 8 | static_cast<unsigned char>(byte);
      if (size > max_message_) {
        return fail(Code::limit_exceeded,
                    "a message is longer than " + std::to_string(max_message_) + " bytes");
      }
      if (rest.size() - grpc_prefix_size >= size) {
        taken_ += grpc_prefix_size + size;
        return std::string(rest.substr(grpc_prefix_size, size));
      }
    }
    KEELSON_TRY(call_->take_chunk(chunk, stop, until));
    if (chunk.empty()) {
      KEELSON_TRY(grpc_outcome(call_->trailers));
      if (!rest.empty()) return fail(Code::malformed, "the answer ends inside a message");
      return std::nullopt;
    }
    transport_->consumed(call_, chunk.size());
    received_.erase(0, std::exchange(taken_, 0)).append(chunk);
  }
}

Result<std::string> GrpcCall::only(const std::stop_token& stop) {
  std::optional<std::string> message = KEELSON_TRY(next(stop));
  if (!message || KEELSON_TRY(next(stop))) {
    return fail(Code::malformed, "the answer is not exactly one message");
  }
  return *std::move(message);
}

Result<GrpcClient> GrpcClient::create(HttpClientOptions options) {
  options.http2 = true;
  options.proxy = {};
  GrpcClient client;
  client.transport_ = KEELSON_TRY(detail::Transport::create(std::move(options)));
  return client;
}

GrpcCall GrpcClient::start(GrpcRequest request) const {
  const auto call = std::make_shared<detail::Call>();
  call->streamed = true;
  call->needs_http2 = true;
  Request& http = call->request;
  http = {.method = "POST",
          .url = std::move(request.url),
          .headers = std::move(request.metadata),
          .deadline = request.deadline};
  http.headers.push_back({"content-type", "application/grpc"});
  http.headers.push_back({"te", "trailers"});
  if (request.deadline != no_deadline) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(request.deadline - detail::now());
    // The protocol allows eight digits.
    if (left.count() > 0 && left.count() < 100'000'000) {
      http.headers.push_back({"grpc-timeout", std::to_string(left.count()) + "m"});
    }
  }
  http.body.push_back('\0');
  for (int shift = 24; shift >= 0; shift -= 8) {
    http.body.push_back(static_cast<char>(request.message.size() >> shift));
  }
  http.body += request.message;

  GrpcCall started;
  started.transport_ = transport_;
  started.call_ = call;
  started.max_message_ = request.max_message;
  transport_->submit(call);
  return started;
}

}  // namespace keelson::net
