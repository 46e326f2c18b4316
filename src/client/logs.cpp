#include <keelson/client/logs.h>

#include "attempts.h"

namespace keelson {
namespace {

Result<detail::Operation> log_operation(const Key& pod, const LogOptions& options) {
  const Resource pods{.version = "v1", .kind = "Pod", .plural = "pods"};
  auto operation =
      KEELSON_TRY(detail::operation_on("get", detail::Scope::object, pods, pod, "log"));
  operation.accept = "application/json, */*";
  operation.add("container", options.container);
  if (options.follow) operation.add("follow", "true");
  if (options.previous) operation.add("previous", "true");
  if (options.timestamps) operation.add("timestamps", "true");
  if (options.tail_lines) operation.add("tailLines", std::to_string(*options.tail_lines));
  if (options.since) operation.add("sinceSeconds", std::to_string(options.since->count()));
  if (options.since_time) operation.add("sinceTime", format_time(*options.since_time));
  if (options.limit_bytes) operation.add("limitBytes", std::to_string(*options.limit_bytes));
  return operation;
}

}  // namespace

LogStream::LogStream(net::ResponseStream body, std::string operation, std::stop_token stop)
    : body_(std::move(body)), operation_(std::move(operation)), stop_(std::move(stop)) {}

Result<std::string_view> LogStream::receive(const std::stop_token& stop) {
  if (ended_) return std::string_view();
  auto chunk = body_.read(stop.stop_possible() ? stop : stop_);
  if (!chunk) return fail(chunk.error().during(operation_));
  ended_ = chunk->empty();
  return chunk;
}

Result<std::string_view> LogStream::read(std::stop_token stop) {
  if (taken_ == buffer_.size()) return receive(stop);
  return std::string_view(buffer_).substr(std::exchange(taken_, buffer_.size()));
}

Result<std::optional<std::string_view>> LogStream::next_line(std::stop_token stop) {
  for (std::size_t searched = 0;;) {
    const std::string_view rest = std::string_view(buffer_).substr(taken_, max_line_bytes + 1);
    if (const std::size_t end = rest.find('\n', searched); end != std::string_view::npos) {
      taken_ += end + 1;
      return rest.substr(0, end);
    }
    if (rest.size() > max_line_bytes || (ended_ && !rest.empty())) {
      const std::string_view piece = rest.substr(0, max_line_bytes);
      taken_ += piece.size();
      return piece;
    }
    if (ended_) return std::nullopt;
    searched = rest.size();
    buffer_.erase(0, std::exchange(taken_, 0));
    buffer_ += KEELSON_TRY(receive(stop));
  }
}

Result<LogStream> open_log(const Client& client, const Key& pod, const LogOptions& options,
                           std::stop_token stop) {
  auto operation = KEELSON_TRY(log_operation(pod, options));
  std::string text = operation.text;
  auto body = KEELSON_TRY(detail::Attempts(client, std::move(operation), stop, net::no_deadline)
                              .open(net::Lane::watch));
  return LogStream(std::move(body), std::move(text), detail::Attempts::stop_for(client, stop));
}

Result<std::string> read_log(const Client& client, const Key& pod, const LogOptions& options,
                             std::stop_token stop) {
  auto operation = KEELSON_TRY(log_operation(pod, options));
  net::Response response = KEELSON_TRY(detail::Attempts(client, std::move(operation), stop).send());
  return std::move(response.body);
}

}  // namespace keelson
