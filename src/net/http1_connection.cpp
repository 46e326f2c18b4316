#include <utility>

#include "connection.h"
#include "http1.h"

namespace keelson::net::detail {
namespace {

/// One call at a time. A reader that lags stops the reading, and TCP slows the server.
class Http1Connection final : public Connection {
 public:
  using Connection::Connection;

  void start(const CallPtr& call) override {
    call_ = call;
    call->connection = this;
    request_due_ = true;
    answered_ = unwanted_ = false;
    unread_ = 0;
    expect_response();
  }

  void cancel(Call& call) override { close(lost(call.request.method + " was cancelled")); }

  void consumed(Call& /*call*/, std::size_t bytes) override {
    const bool paused = !wants_input();
    unread_ -= std::min(unread_, bytes);
    if (paused) read_soon();
  }

 private:
  [[nodiscard]] bool can_start() const override { return !call_; }
  [[nodiscard]] bool idle() const override { return !call_; }
  [[nodiscard]] bool wants_input() const override {
    return !call_ || unread_ < context_.options.stream_window;
  }

  void expect_response() {
    const auto kind = call_->request.method == "HEAD" ? Http1Parser::Kind::response_to_head
                                                      : Http1Parser::Kind::response;
    parser_ = Http1Parser::create(kind, max_response_header_bytes, [this](std::string_view bytes) {
      if (call_->streamed) unread_ += bytes.size();
      if (!deliver_body(call_, bytes)) unwanted_ = true;
    });
  }

  void produce(std::string& output) override {
    if (!call_ || !std::exchange(request_due_, false)) return;
    const Request& request = call_->request;
    const Route& route = context_.route;
    output += request.method + " " + (route.forwarded() ? "http://" + route.host() : "") +
              call_->url.target + " HTTP/1.1\r\n";
    append_header(output, "Host", route.host());
    if (route.forwarded() && !route.proxy->user.empty()) {
      append_header(output, "Proxy-Authorization", route.proxy_authorization());
    }
    for (const Header& header : request.headers) append_header(output, header.name, header.value);
    if (!request.body.empty() || !is_read(request)) {
      append_header(output, "Content-Length", std::to_string(request.body.size()));
    }
    output.append("\r\n").append(request.body);
  }

  void on_input(std::string_view bytes) override {
    if (!call_) return close(lost("the server spoke out of turn"));
    answered_ = true;
    if (!input_.empty()) bytes = input_.append(bytes);
    while (true) {
      const bool had_head = parser_->has_head();
      const auto used = parser_->put(bytes);
      if (!used) return close(used.error().during("read " + context_.route.origin.authority()));
      if (unwanted_) return close(lost("the response was unwanted"));
      bytes.remove_prefix(*used);
      if (!had_head && parser_->has_head()) {
        if (parser_->head.status < 200) {
          expect_response();
          continue;
        }
        call_->deliver_head(parser_->head.status, std::move(parser_->head.headers));
      }
      if (parser_->done()) return finish(parser_->reusable() && bytes.empty());
      if (*used == 0) break;
    }
    input_ = std::string(bytes);
  }

  void on_end_of_input() override {
    if (call_ && parser_->put_end()) finish(false);
  }

  void finish(bool reusable) {
    const CallPtr call = std::exchange(call_, nullptr);
    input_.clear();
    used_ = true;
    call_left(*call);
    call->end({});
    if (!reusable || output_pending()) close(lost("it can't be used again"));
  }

  void on_close(const Error& error) override {
    const CallPtr call = std::exchange(call_, nullptr);
    if (!call) return;
    call_left(*call);
    // A server may close an idle connection just as we use it. Only a read is safe to repeat.
    if (request_due_ || (used_ && !answered_ && is_read(call->request))) {
      return context_.give_back(call);
    }
    call->end(fail(error));
  }

  static bool is_read(const Request& request) {
    return request.method == "GET" || request.method == "HEAD";
  }

  CallPtr call_;
  std::unique_ptr<Http1Parser> parser_;
  std::string input_;
  std::size_t unread_ = 0;
  bool request_due_ = false;
  bool answered_ = false;
  bool unwanted_ = false;
  bool used_ = false;
};

}  // namespace

std::unique_ptr<Connection> make_http1_connection(ConnectionContext context, Socket socket) {
  return std::make_unique<Http1Connection>(std::move(context), std::move(socket));
}

}  // namespace keelson::net::detail
