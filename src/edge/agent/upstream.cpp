#include "agent/upstream.h"

#include <utility>

#include <keelson/core/text.h>

namespace keelson::edge::agent {
namespace {

Response no_answer(std::string why) {
  return {.status = 503,
          .content_type = json_type,
          .body = status_of({.code = Code::unavailable, .message = std::move(why)}).dump()};
}

}  // namespace

void Upstream::use(std::shared_ptr<Channel> channel) {
  channel_.reset();
  for (auto& [id, call] : std::exchange(calls_, {})) {
    call.done(no_answer("the edge agent has lost its link to a hub"));
  }
  channel_ = std::move(channel);
}

void Upstream::tell(const Message& message) const {
  // If that fails, the link is about to say that it has closed.
  if (channel_) channel_->send(message);
}

void Upstream::call(Request request, Done done, Duration timeout) {
  if (!channel_) return done(no_answer("the edge agent has no link to a hub"));
  if (calls_.size() >= max_calls) return done(no_answer("too many calls wait for the hub"));
  request.id = ++last_id_;
  request.accept = json_type;
  calls_[last_id_] = {std::move(request), std::move(done), clock_.after(timeout)};
  send_waiting();
}

void Upstream::send_waiting() {
  auto call = calls_.begin();
  for (std::size_t count = 0; count < window && call != calls_.end(); ++count, ++call) {
    if (call->first <= last_sent_) continue;
    last_sent_ = call->first;
    tell(std::exchange(call->second.request, {}));
  }
}

void Upstream::take(Response response) {
  const auto call = calls_.extract(response.id);
  if (!call) return;
  send_waiting();
  if (response.status < 200 || response.status > 599) response = no_answer("the hub made no sense");
  call.mapped().done(std::move(response));
}

void Upstream::tick() {
  std::vector<Done> overdue;
  for (auto call = calls_.begin(); call != calls_.end();) {
    const bool late = clock_.now() >= call->second.deadline;
    if (late) overdue.push_back(std::move(call->second.done));
    call = late ? calls_.erase(call) : std::next(call);
  }
  send_waiting();
  for (const Done& done : overdue) done(no_answer("the hub did not answer in time"));
}

bool worth_retrying(const Response& response) {
  return response.status >= 500 || response.status == 401 || response.status == 408 ||
         response.status == 429;
}

Request as_forwarded(const net::ServerRequest& request) {
  return {.method = request.method,
          .path = request.path,
          .query = request.query,
          .content_type = std::string(net::find_header(request.headers, "content-type")),
          .body = request.body};
}

void relay(net::Reply& reply, Response response) {
  reply.send(response.status, response.content_type.empty() ? json_type : response.content_type,
             std::move(response.body));
}

std::string cause_of(const Response& response) {
  const Json status = Json::parse(response.body).value_or(Json());
  return std::to_string(response.status) + ' ' +
         std::string(truncate(status["message"].string_or(), 500));
}

}  // namespace keelson::edge::agent
