#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_map>

#include <nghttp2/nghttp2.h>

#include <keelson/core/text.h>

#include "connection.h"

namespace keelson::net::detail {
namespace {

// Only the windows of streams bound memory. The connection's is kept wide open, so that a stream
// whose reader lags holds up no other.
constexpr std::int32_t connection_window = 1 << 30;
constexpr std::uint32_t max_streams_per_connection = 1000;
constexpr std::size_t output_batch = std::size_t{64} << 10;

std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

nghttp2_nv name_value(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

class Http2Connection final : public Connection {
 public:
  Http2Connection(ConnectionContext context, Socket socket)
      : Connection(std::move(context), std::move(socket)), ping_timer_(context_.loop) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* option = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&option) != 0) {
      throw std::bad_alloc();
    }
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_option_set_no_auto_window_update(option, 1);
    const int created = nghttp2_session_client_new2(&session_, callbacks, this, option);
    nghttp2_option_del(option);
    nghttp2_session_callbacks_del(callbacks);
    if (created != 0) throw std::bad_alloc();

    const auto settings = std::to_array<nghttp2_settings_entry>({
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE,
         static_cast<std::uint32_t>(context_.options.stream_window)},
        // Go's server hands each frame to another goroutine, so large ones are cheaper for it.
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, 256 << 10},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, max_response_header_bytes},
    });
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, connection_window);
    watch_silence();
  }

  ~Http2Connection() override { nghttp2_session_del(session_); }

  void start(const CallPtr& call) override {
    const Request& request = call->request;
    const std::string host = context_.route.host();
    const std::string length = std::to_string(request.body.size());
    std::vector<nghttp2_nv> fields = {
        name_value(":method", request.method), name_value(":scheme", call->url.scheme),
        name_value(":authority", host), name_value(":path", call->url.target)};
    for (const Header& header : request.headers) {
      fields.push_back(name_value(header.name, header.value));
    }
    if (!request.body.empty()) fields.push_back(name_value("content-length", length));

    const nghttp2_data_provider body{.source = {}, .read_callback = read_request_body};
    const std::int32_t id = nghttp2_submit_request(session_, nullptr, fields.data(), fields.size(),
                                                   request.body.empty() ? nullptr : &body, nullptr);
    if (id < 0) {  // The stream numbers have run out.
      retire();
      return context_.give_back(call);
    }
    call->connection = this;
    call->stream_id = id;
    streams_.emplace(id, Stream{call});
  }

  void cancel(Call& call) override {
    // Half a timeout without a byte: the next request shouldn't wait for a ping to find out why.
    // Not a whole one, since a new connection's greeting comes after its first request has begun.
    const Deadline started = find(call.stream_id)->started;
    if (now() >= call.request.deadline && last_input_ <= started + (now() - started) / 2) {
      retire();
      context_.went_silent();
    }
    reset(call.stream_id);
    flush();
  }

  void consumed(Call& call, std::size_t bytes) override {
    nghttp2_session_consume_stream(session_, call.stream_id, bytes);
    flush();
  }

  void probe() override {
    if (closed() || input_before_ping_ == last_input_) return;
    input_before_ping_ = last_input_;
    nghttp2_submit_ping(session_, NGHTTP2_FLAG_NONE, nullptr);
    ping_timer_.set(now() + context_.options.ping_timeout, [this] {
      if (input_before_ping_ == last_input_) return close(lost("it did not answer a ping"));
      watch_silence();
    });
    flush();
  }

 private:
  struct Stream {
    CallPtr call;
    Deadline started = now();
    std::size_t sent = 0;
    int status = 0;
    Headers headers;
    std::size_t header_bytes = 0;
    bool has_head = false;
  };

  static Http2Connection& self(void* user) { return *static_cast<Http2Connection*>(user); }

  Stream* find(std::int32_t id) {
    const auto found = streams_.find(id);
    return found == streams_.end() ? nullptr : &found->second;
  }

  CallPtr release(std::int32_t id) {
    CallPtr call = std::move(streams_.extract(id).mapped().call);
    call_left(*call);
    return call;
  }

  CallPtr reset(std::int32_t id) {
    nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
    return release(id);
  }

  [[nodiscard]] bool can_start() const override {
    const std::uint32_t allowed =
        nghttp2_session_get_remote_settings(session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    return streams_.size() < std::clamp(allowed, 1U, max_streams_per_connection);
  }

  [[nodiscard]] bool idle() const override { return streams_.empty(); }

  void on_input(std::string_view bytes) override {
    const ssize_t used = nghttp2_session_mem_recv(
        session_, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    if (used < 0) close(lost(nghttp2_strerror(static_cast<int>(used))));
  }

  void produce(std::string& output) override {
    while (output.size() < output_batch) {
      const std::uint8_t* data = nullptr;
      const ssize_t size = nghttp2_session_mem_send(session_, &data);
      if (size < 0) return close(lost(nghttp2_strerror(static_cast<int>(size))));
      if (size == 0) break;
      output += as_text(data, static_cast<std::size_t>(size));
    }
    if (output.empty() && nghttp2_session_want_read(session_) == 0) {
      close(lost("the HTTP/2 session has ended"));
    }
  }

  void on_close(const Error& error) override {
    ping_timer_.cancel();
    while (!streams_.empty()) release(streams_.begin()->first)->end(fail(error));
  }

  void watch_silence() {
    ping_timer_.set(last_input_ + context_.options.ping_after, [this] {
      if (now() < last_input_ + context_.options.ping_after) return watch_silence();
      probe();
    });
  }

  static ssize_t read_request_body(nghttp2_session* /*session*/, std::int32_t id, std::uint8_t* out,
                                   std::size_t room, std::uint32_t* flags,
                                   nghttp2_data_source* /*source*/, void* user) {
    Stream* stream = self(user).find(id);
    if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    const std::string& body = stream->call->request.body;
    const std::size_t size = body.copy(reinterpret_cast<char*>(out), room, stream->sent);
    stream->sent += size;
    if (stream->sent == body.size()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                       const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
                       std::size_t value_size, std::uint8_t /*flags*/, void* user) {
    Stream* stream = self(user).find(frame->hd.stream_id);
    if (stream == nullptr) return 0;
    stream->header_bytes += name_size + value_size + 32;  // As RFC 9113 counts them.
    if (stream->header_bytes > max_response_header_bytes) {
      self(user)
          .reset(frame->hd.stream_id)
          ->end(fail(Code::limit_exceeded, "the response's headers exceed 64 KiB"));
    } else if (as_text(name, name_size) == ":status") {
      stream->status = static_cast<int>(parse_int(as_text(value, value_size)).value_or(0));
    } else {
      stream->headers.push_back(
          {std::string(as_text(name, name_size)), std::string(as_text(value, value_size))});
    }
    return 0;
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    Http2Connection& connection = self(user);
    const nghttp2_frame_hd& head = frame->hd;
    if (head.type == NGHTTP2_GOAWAY) connection.retire();
    if (head.type == NGHTTP2_SETTINGS) connection.context_.changed();
    if (head.type != NGHTTP2_HEADERS && head.type != NGHTTP2_DATA) return 0;
    Stream* stream = connection.find(head.stream_id);
    if (stream == nullptr) return 0;
    if (head.type == NGHTTP2_HEADERS && (head.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
      stream->call->trailers = stream->headers;
    }
    if (head.type == NGHTTP2_HEADERS && !stream->has_head) {
      stream->has_head = stream->status >= 200;
      if (stream->has_head) stream->call->deliver_head(stream->status, std::move(stream->headers));
      stream->headers.clear();
    }
    if ((head.flags & NGHTTP2_FLAG_END_STREAM) != 0 && stream->has_head) {
      const bool still_sending = stream->sent < stream->call->request.body.size();
      (still_sending ? connection.reset(head.stream_id) : connection.release(head.stream_id))
          ->end({});
    }
    return 0;
  }

  static int on_data(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id,
                     const std::uint8_t* data, std::size_t size, void* user) {
    nghttp2_session_consume_connection(session, size);
    const Stream* stream = self(user).find(id);
    if (stream == nullptr) return 0;
    if (!stream->call->streamed) nghttp2_session_consume_stream(session, id, size);
    if (!self(user).deliver_body(stream->call, as_text(data, size))) self(user).reset(id);
    return 0;
  }

  static int on_stream_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t code,
                             void* user) {
    Http2Connection& connection = self(user);
    const Stream* stream = connection.find(id);
    if (stream == nullptr) return 0;
    // nghttp2 gives this code also to the streams that a GOAWAY leaves out.
    if (code == NGHTTP2_REFUSED_STREAM && !stream->has_head) {
      connection.context_.give_back(connection.release(id));
    } else {
      connection.release(id)->end(fail(
          connection.lost(std::string("the stream was reset: ") + nghttp2_http2_strerror(code))));
    }
    return 0;
  }

  nghttp2_session* session_ = nullptr;
  std::unordered_map<std::int32_t, Stream> streams_;
  Timer ping_timer_;
  std::optional<Deadline> input_before_ping_;  // While it is the last, the ping is unanswered.
};

}  // namespace

std::unique_ptr<Connection> make_http2_connection(ConnectionContext context, Socket socket) {
  return std::make_unique<Http2Connection>(std::move(context), std::move(socket));
}

}  // namespace keelson::net::detail
