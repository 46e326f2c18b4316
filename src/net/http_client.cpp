#include <utility>

#include <keelson/net/http_client.h>

#include "transport.h"

namespace keelson::net {
namespace {

detail::CallPtr new_call(Request request, bool streamed) {
  auto call = std::make_shared<detail::Call>();
  call->request = std::move(request);
  call->streamed = streamed;
  return call;
}

}  // namespace

ResponseStream::ResponseStream(std::shared_ptr<detail::Transport> transport, detail::CallPtr call)
    : transport_(std::move(transport)), call_(std::move(call)) {}

ResponseStream::ResponseStream(ResponseStream&&) noexcept = default;

ResponseStream& ResponseStream::operator=(ResponseStream&& other) noexcept {
  // `other` ends our request when it goes.
  std::swap(transport_, other.transport_);
  std::swap(call_, other.call_);
  std::swap(status_, other.status_);
  std::swap(headers_, other.headers_);
  std::swap(chunk_, other.chunk_);
  std::swap(unreported_, other.unreported_);
  return *this;
}

ResponseStream::~ResponseStream() {
  if (call_) transport_->abandon(call_);
}

Result<std::string_view> ResponseStream::read(std::stop_token stop, Deadline until) {
  KEELSON_TRY(call_->take_chunk(chunk_, stop, until));
  unreported_ += chunk_.size();
  if (unreported_ >= transport_->stream_window() / 2) {
    transport_->consumed(call_, std::exchange(unreported_, 0));
  }
  return chunk_;
}

Result<std::string> ResponseStream::read_all(std::size_t limit, std::stop_token stop) {
  std::string body;
  while (true) {
    const std::string_view chunk = KEELSON_TRY(read(stop));
    if (chunk.empty()) return body;
    if (chunk.size() > limit - body.size()) {
      return fail(Code::limit_exceeded,
                  "the response is longer than " + std::to_string(limit) + " bytes");
    }
    body += chunk;
  }
}

HttpClient::HttpClient(std::shared_ptr<detail::Transport> transport)
    : transport_(std::move(transport)) {}

Result<HttpClient> HttpClient::create(HttpClientOptions options) {
  return HttpClient(KEELSON_TRY(detail::Transport::create(std::move(options))));
}

Result<Response> HttpClient::send(Request request, std::stop_token stop) const {
  if (stop.stop_requested()) return fail(Code::cancelled, "cancelled");
  const detail::CallPtr call = new_call(std::move(request), false);
  transport_->submit(call);
  if (auto waited = call->wait_for_end(stop); !waited) {
    transport_->abandon(call);
    return fail(std::move(waited.error()));
  }
  return call->take_response();
}

Result<ResponseStream> HttpClient::open(Request request, std::stop_token stop) const {
  if (stop.stop_requested()) return fail(Code::cancelled, "cancelled");
  ResponseStream stream(transport_, new_call(std::move(request), true));
  transport_->submit(stream.call_);
  KEELSON_TRY(stream.call_->wait_for_head(stop));
  Response head = KEELSON_TRY(stream.call_->take_head());
  stream.status_ = head.status;
  stream.headers_ = std::move(head.headers);
  return stream;
}

Result<> HttpClient::set_tls(const TlsOptions& tls) const { return transport_->set_tls(tls); }

RequestGroup::RequestGroup(HttpClient client)
    : client_(std::move(client)), mailbox_(std::make_shared<detail::Mailbox>()) {}

RequestGroup::~RequestGroup() {
  for (const auto& [key, call] : mailbox_->pending) client_.transport_->abandon(call);
}

void RequestGroup::start(std::size_t tag, Request request) {
  const detail::CallPtr call = new_call(std::move(request), false);
  call->tag = tag;
  call->mailbox = mailbox_;
  mailbox_->pending[{call->request.deadline, call.get()}] = call;
  client_.transport_->submit(call);
}

std::optional<RequestGroup::Completion> RequestGroup::next(std::stop_token stop, Deadline until) {
  detail::Mailbox& box = *mailbox_;
  if (box.pending.empty() && until == no_deadline) return std::nullopt;
  while (true) {
    const detail::CallPtr first = box.pending.empty() ? nullptr : box.pending.begin()->second;
    const Deadline first_due = first ? first->request.deadline : no_deadline;
    std::unique_lock lock(box.mutex);
    if (box.arrived.wait_until(lock, stop, std::min(until, first_due),
                               [&] { return !box.ended.empty(); })) {
      const detail::CallPtr call = std::move(box.ended.front());
      box.ended.pop_front();
      lock.unlock();
      box.pending.erase({call->request.deadline, call.get()});
      return Completion{call->tag, call->take_response()};
    }
    lock.unlock();
    if (stop.stop_requested() || until < first_due) return std::nullopt;
    client_.transport_->abandon(first);
    first->end(first->timed_out());
  }
}

std::size_t RequestGroup::pending() const { return mailbox_->pending.size(); }

}  // namespace keelson::net
