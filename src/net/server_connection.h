#pragma once

#include <optional>

#include <keelson/net/http_server.h>

#include "socket.h"

namespace keelson::net::detail {

/// One accepted connection, driven by its own thread with blocking calls. Shutting its descriptor
/// down ends every wait.
class ServerConnection {
 public:
  ServerConnection(const HttpServerOptions& options, Socket& socket)
      : options_(options), socket_(socket) {}

  bool shake_hands(const TlsContext& context);

  /// The next request, or nothing if the connection is over. A bad request is answered here.
  std::optional<ServerRequest> receive();

  /// Answers the last request. False if the connection is over.
  bool respond(const ServerResponse& response);

 private:
  bool wait(const Io& io, Deadline deadline);
  bool read_more(Deadline deadline);
  bool write(std::string_view bytes);
  std::nullopt_t refuse(int status, const std::string& why);

  const HttpServerOptions& options_;
  Socket& socket_;
  std::string input_;
  bool reusable_ = false;
  bool head_only_ = false;
  bool can_chunk_ = false;
};

}  // namespace keelson::net::detail
