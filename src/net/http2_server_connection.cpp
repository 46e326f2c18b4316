#include "http2_server_connection.h"

#include <algorithm>
#include <array>
#include <list>
#include <utility>

#include <nghttp2/nghttp2.h>

#include <keelson/core/log.h>

namespace keelson::net::detail {

struct Http2ServerConnection::Stream {
  Http2ServerConnection& connection;
  std::int32_t id = 0;
  std::unique_ptr<ServerRequest> request = std::make_unique<ServerRequest>();  ///< Until handled.
  std::size_t header_bytes = 0;
  std::list<std::string> pieces;
  std::size_t offset = 0;  ///< Into the first piece.
  bool finished = false;
};

struct Http2ServerConnection::Callbacks {
  static Http2ServerConnection& owner(void* user) {
    return *static_cast<Http2ServerConnection*>(user);
  }

  /// The stream, if its request is still coming in.
  static std::shared_ptr<Stream> arriving(void* user, std::int32_t id) {
    const auto found = owner(user).streams_.find(id);
    return found != owner(user).streams_.end() && found->second->request ? found->second : nullptr;
  }

  static int begin_headers(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    const std::int32_t id = frame->hd.stream_id;
    owner(user).streams_[id] =
        std::make_shared<Stream>(Stream{.connection = owner(user), .id = id});
    return 0;
  }

  static int header(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                    const std::uint8_t* name_data, std::size_t name_size,
                    const std::uint8_t* value_data, std::size_t value_size, std::uint8_t /*flags*/,
                    void* user) {
    const auto stream = arriving(user, frame->hd.stream_id);
    if (!stream || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    stream->header_bytes += name_size + value_size + sizeof(Header);
    if (stream->header_bytes > owner(user).site_.options.max_header_bytes) {
      stream->request.reset();
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    const std::string_view name(reinterpret_cast<const char*>(name_data), name_size);
    const std::string_view value(reinterpret_cast<const char*>(value_data), value_size);
    ServerRequest& request = *stream->request;
    if (name == ":method") {
      request.method = value;
    } else if (name == ":path") {
      const std::size_t mark = value.find('?');
      request.path = value.substr(0, mark);
      if (mark != std::string_view::npos) request.query = value.substr(mark + 1);
    } else if (!name.starts_with(':')) {
      request.headers.push_back({std::string(name), std::string(value)});
    }
    return 0;
  }

  static int data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t id,
                  const std::uint8_t* bytes, std::size_t size, void* user);

  static int frame_received(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    if (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA) return 0;
    const auto stream = arriving(user, frame->hd.stream_id);
    if (!stream) return 0;
    Http2ServerConnection& self = owner(user);
    bool ready = (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
      const auto& admit = self.site_.options.admit;
      const bool welcome = !admit || admit(*stream->request);
      self.admitted_ = self.admitted_ || welcome;
      ready = ready || !welcome;
    }
    if (ready) self.dispatch(stream);
    return 0;
  }

  static int stream_closed(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t /*error*/,
                           void* user) {
    if (const auto gone = owner(user).streams_.extract(id)) {
      for (const std::string& piece : gone.mapped()->pieces) owner(user).unsent_ -= piece.size();
    }
    return 0;
  }

  static ssize_t produce(nghttp2_session* /*session*/, std::int32_t /*id*/, std::uint8_t* buffer,
                         std::size_t room, std::uint32_t* flags, nghttp2_data_source* source,
                         void* user) {
    Stream& stream = *static_cast<Stream*>(source->ptr);
    std::size_t size = 0;
    while (size < room && !stream.pieces.empty()) {
      const std::string& piece = stream.pieces.front();
      const std::size_t taken =
          piece.copy(reinterpret_cast<char*>(buffer) + size, room - size, stream.offset);
      size += taken;
      stream.offset += taken;
      if (stream.offset < piece.size()) break;
      owner(user).unsent_ -= piece.size();
      stream.pieces.pop_front();
      stream.offset = 0;
    }
    if (stream.finished && stream.pieces.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
    } else if (size == 0) {
      return NGHTTP2_ERR_DEFERRED;
    }
    return static_cast<ssize_t>(size);
  }
};

class Http2ServerConnection::StreamReply final : public Reply {
 public:
  explicit StreamReply(const std::shared_ptr<Stream>& stream)
      : mailbox_(stream->connection.site_.mailbox), stream_(stream) {}

  ~StreamReply() override {
    change([](Stream& stream) {
      if (stream.finished) return;
      nghttp2_submit_rst_stream(stream.connection.session_, 0, stream.id, NGHTTP2_INTERNAL_ERROR);
    });
  }

  void begin(int status, std::string_view content_type) override {
    change([code = std::to_string(status), type = std::string(content_type)](Stream& stream) {
      const std::array headers{field(":status", code), field("content-type", type)};
      const nghttp2_data_provider body{.source = {.ptr = &stream},
                                       .read_callback = Callbacks::produce};
      nghttp2_submit_response(stream.connection.session_, stream.id, headers.data(), headers.size(),
                              &body);
    });
  }

  void write(std::string piece) override {
    change([piece = std::move(piece)](Stream& stream) mutable {
      Http2ServerConnection& connection = stream.connection;
      connection.unsent_ += piece.size();
      stream.pieces.push_back(std::move(piece));
      if (connection.unsent_ > connection.site_.options.max_unsent_bytes) connection.end();
      nghttp2_session_resume_data(connection.session_, stream.id);
    });
  }

  void finish() override {
    change([](Stream& stream) {
      stream.finished = true;
      nghttp2_session_resume_data(stream.connection.session_, stream.id);
    });
  }

  [[nodiscard]] bool wanted() const override { return !stream_.expired(); }

 private:
  static nghttp2_nv field(std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
  }

  void change(std::function<void(Stream&)> step) {
    mailbox_->post([weak = stream_, step = std::move(step)] {
      if (const auto stream = weak.lock()) {
        step(*stream);
        stream->connection.flush_soon();
      }
    });
  }

  std::shared_ptr<ServerMailbox> mailbox_;
  std::weak_ptr<Stream> stream_;
};

int Http2ServerConnection::Callbacks::data(nghttp2_session* /*session*/, std::uint8_t /*flags*/,
                                           std::int32_t id, const std::uint8_t* bytes,
                                           std::size_t size, void* user) {
  const auto stream = arriving(user, id);
  if (!stream) return 0;
  const std::size_t limit = owner(user).site_.options.max_body_bytes;
  if (stream->request->body.size() + size <= limit) {
    stream->request->body.append(reinterpret_cast<const char*>(bytes), size);
    return 0;
  }
  stream->request.reset();
  StreamReply(stream).send(413, "text/plain",
                           "the body exceeds " + std::to_string(limit) + " bytes\n");
  return 0;
}

Http2ServerConnection::Http2ServerConnection(Http2Site& site, Socket socket, Task on_end)
    : site_(site),
      socket_(std::move(socket)),
      readiness_(site.loop, socket_.descriptor()),
      greeting_(site.loop),
      on_end_(std::move(on_end)) {}

Http2ServerConnection::~Http2ServerConnection() { nghttp2_session_del(session_); }

void Http2ServerConnection::start() {
  socket_.keep_alive(std::chrono::seconds(60), std::chrono::seconds(30));
  greeting_.set(now() + site_.options.greeting_timeout, [this] {
    if (!admitted_) end();
  });
  shake_hands();
}

void Http2ServerConnection::shake_hands() {
  const Io io = socket_.handshake();
  if (io.state != Io::State::done) return wait(io, &Http2ServerConnection::shake_hands);
  if (!socket_.agreed_on_http2()) return refuse_http1();
  if (!open_session()) return end();
  read();
}

void Http2ServerConnection::refuse_http1() {
  // Closing with the request unread would reset the connection, and destroy the answer.
  std::array<char, std::size_t{16} << 10> request;
  const Io io = socket_.read(request);
  if (io.state != Io::State::done) return wait(io, &Http2ServerConnection::refuse_http1);
  socket_.write(
      "HTTP/1.1 505 HTTP Version Not Supported\r\nConnection: close\r\nContent-Length: 29\r\n\r\n"
      "this port speaks only HTTP/2\n");
  end();
}

bool Http2ServerConnection::open_session() {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* option = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&option) == 0) {
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, Callbacks::begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::frame_received);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::stream_closed);
    nghttp2_option_set_no_closed_streams(option, 1);
    nghttp2_session_server_new2(&session_, callbacks, this, option);
  }
  nghttp2_option_del(option);
  nghttp2_session_callbacks_del(callbacks);
  const nghttp2_settings_entry limit{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS,
                                     site_.options.max_streams};
  return session_ != nullptr && nghttp2_submit_settings(session_, 0, &limit, 1) == 0;
}

void Http2ServerConnection::read() {
  std::array<char, std::size_t{16} << 10> buffer;
  const Io io = socket_.read(buffer);
  flush_soon();
  if (io.state != Io::State::done) return wait(io, &Http2ServerConnection::read);
  if (nghttp2_session_mem_recv(session_, reinterpret_cast<std::uint8_t*>(buffer.data()), io.bytes) <
      0) {
    return end();
  }
  later(&Http2ServerConnection::read);  // Other connections get their turn first.
}

void Http2ServerConnection::dispatch(const std::shared_ptr<Stream>& stream) {
  const std::unique_ptr<ServerRequest> request = std::move(stream->request);
  try {
    site_.handler(*request, std::make_shared<StreamReply>(stream));
  } catch (const std::exception& error) {
    log::error("an HTTP handler threw", {{"path", request->path}, {"error", error.what()}});
  } catch (...) {
    log::error("an HTTP handler threw", {{"path", request->path}});
  }
}

void Http2ServerConnection::flush() {
  constexpr std::size_t record = std::size_t{16} << 10;
  flush_due_ = false;
  while (true) {
    while (output_.size() < record) {
      const std::uint8_t* bytes = nullptr;
      const ssize_t size = nghttp2_session_mem_send(session_, &bytes);
      if (size < 0) return end();
      if (size == 0) break;
      output_.append(reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size));
    }
    if (output_.empty()) break;
    const Io io = socket_.write(output_);
    if (io.state != Io::State::done) return wait(io, &Http2ServerConnection::flush);
    output_.erase(0, io.bytes);
  }
  if (nghttp2_session_want_read(session_) == 0 && nghttp2_session_want_write(session_) == 0) end();
}

void Http2ServerConnection::later(void (Http2ServerConnection::*step)()) {
  site_.loop.post([weak = weak_from_this(), step] {
    if (const auto self = weak.lock(); self && self->on_end_) (*self.*step)();
  });
}

void Http2ServerConnection::flush_soon() {
  if (!std::exchange(flush_due_, true)) later(&Http2ServerConnection::flush);
}

void Http2ServerConnection::wait(const Io& io, void (Http2ServerConnection::*step)()) {
  if (io.state == Io::State::want_read) {
    readiness_.when_readable([this, step] { (this->*step)(); });
  } else if (io.state == Io::State::want_write) {
    readiness_.when_writable([this, step] { (this->*step)(); });
  } else {
    end();
  }
}

void Http2ServerConnection::end() {
  if (on_end_) std::exchange(on_end_, {})();
}

}  // namespace keelson::net::detail
