#include "server_connection.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include <poll.h>

#include <keelson/core/text.h>

#include "event_loop.h"
#include "http1.h"

namespace keelson::net::detail {
namespace {

std::string as_chunk(std::string_view piece) {
  std::array<char, 16> size{};
  char* end = std::to_chars(size.data(), size.data() + size.size(), piece.size(), 16).ptr;
  return std::string(size.data(), end).append("\r\n").append(piece).append("\r\n");
}

bool hung_up(const Socket& socket) {
  pollfd wanted{.fd = socket.descriptor(), .events = POLLRDHUP};
  return poll(&wanted, 1, 0) > 0;
}

}  // namespace

bool ServerConnection::wait(const Io& io, Deadline deadline) {
  if (io.state == Io::State::closed || io.state == Io::State::failed) return false;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now()).count();
  if (left <= 0) return false;
  pollfd wanted{.fd = socket_.descriptor(), .events = POLLIN};
  if (io.state == Io::State::want_write) wanted.events = POLLOUT;
  poll(&wanted, 1, static_cast<int>(std::min<std::int64_t>(left, 60'000)));
  return true;
}

bool ServerConnection::shake_hands(const TlsContext& context) {
  if (!socket_.begin_server_tls(context)) return false;
  const Deadline deadline = now() + options_.io_timeout;
  while (true) {
    const Io io = socket_.handshake();
    if (io.state == Io::State::done) return true;
    if (!wait(io, deadline)) return false;
  }
}

bool ServerConnection::read_more(Deadline deadline) {
  std::array<char, std::size_t{16} << 10> buffer;
  while (now() < deadline) {
    const Io io = socket_.read(buffer);
    if (io.state == Io::State::done) {
      input_.append(buffer.data(), io.bytes);
      return true;
    }
    if (!wait(io, deadline)) break;
  }
  return false;
}

bool ServerConnection::write(std::string_view bytes) {
  const Deadline deadline = now() + options_.io_timeout;
  while (!bytes.empty()) {
    const Io io = socket_.write(bytes);
    if (io.state != Io::State::done && !wait(io, deadline)) return false;
    bytes.remove_prefix(io.bytes);
  }
  return true;
}

std::nullopt_t ServerConnection::refuse(int status, const std::string& why) {
  reusable_ = head_only_ = false;
  respond({.status = status, .body = why + "\n"});
  // Closing with unread input would reset the connection, and could destroy the answer.
  const Deadline deadline = now() + std::chrono::milliseconds(500);
  while (read_more(deadline)) input_.clear();
  return std::nullopt;
}

std::optional<ServerRequest> ServerConnection::receive() {
  if (input_.empty() && !read_more(now() + options_.idle_timeout)) return std::nullopt;
  const Deadline deadline = now() + options_.io_timeout;
  ServerRequest request;
  const auto parser = Http1Parser::create(Http1Parser::Kind::request, options_.max_header_bytes,
                                          [&](std::string_view bytes) { request.body += bytes; });
  std::size_t offset = 0;
  while (!parser->done()) {
    const bool had_head = parser->has_head();
    const auto used = parser->put(std::string_view(input_).substr(offset));
    if (!used)
      return refuse(failed_with(used, Code::limit_exceeded) ? 431 : 400, used.error().message);
    offset += *used;
    if (parser->has_head() &&
        std::max<std::uint64_t>(parser->declared_length(), request.body.size()) >
            options_.max_body_bytes) {
      return refuse(413, "the body exceeds " + std::to_string(options_.max_body_bytes) + " bytes");
    }
    if (!had_head && to_lower(find_header(parser->head.headers, "expect")) == "100-continue" &&
        !write("HTTP/1.1 100 Continue\r\n\r\n")) {
      return std::nullopt;
    }
    if (*used > 0) continue;
    input_.erase(0, std::exchange(offset, 0));
    if (!read_more(deadline)) {
      return now() >= deadline ? refuse(408, "the request came too slowly") : std::nullopt;
    }
  }
  input_.erase(0, offset);

  Http1Head& head = parser->head;
  reusable_ = parser->reusable() && head.version >= 11;
  head_only_ = head.method == "HEAD";
  can_chunk_ = head.version >= 11;
  const std::size_t mark = head.target.find('?');
  request.method = std::move(head.method);
  request.path = head.target.substr(0, mark);
  if (mark != std::string::npos) request.query = head.target.substr(mark + 1);
  request.headers = std::move(head.headers);
  return request;
}

bool ServerConnection::respond(const ServerResponse& response) {
  if (response.close) reusable_ = false;
  Headers headers = response.headers;
  headers.push_back({"Content-Type", response.content_type});
  if (response.status < 200 || response.status > 599 || !check_headers(headers)) {
    return respond({.status = 500, .body = "the handler made an invalid status or header\n"});
  }
  std::string text = "HTTP/1.1 " + std::to_string(response.status) + " ";
  text.append(reason_phrase(response.status)).append("\r\n");
  for (const Header& header : headers) append_header(text, header.name, header.value);
  if (!reusable_) append_header(text, "Connection", "close");

  const bool bodiless = response.status == 204 || response.status == 304;
  if (!bodiless && !response.stream) {
    append_header(text, "Content-Length", std::to_string(response.body.size()));
  } else if (!bodiless && can_chunk_) {
    append_header(text, "Transfer-Encoding", "chunked");
  }
  text += "\r\n";

  const bool has_body = !bodiless && !head_only_;
  if (has_body && !response.stream) text += response.body;
  bool alive = write(text);
  if (has_body && response.stream) {
    response.stream([&](std::string_view piece) {
      // An empty piece lets a stream that has nothing to say notice that its reader has left.
      if (alive && piece.empty()) alive = !hung_up(socket_);
      if (alive && !piece.empty()) alive = can_chunk_ ? write(as_chunk(piece)) : write(piece);
      return alive;
    });
    if (alive && can_chunk_) alive = write(as_chunk({}));
  }
  if (alive && !reusable_) socket_.finish_writing();
  return alive && reusable_;
}

}  // namespace keelson::net::detail
