#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/time.h>
#include <keelson/net/certificates.h>

#include "link/loop.h"
#include "link/sockets.h"

struct ssl_st;

/// TLS 1.3 under the edge's own authority. A hub is known by a server's certificate from that
/// authority, whatever its address, and nodes get only clients' certificates. No date is checked
/// here: a node's clock may be wrong after a power cut, and a hub checks Subject with its own.
namespace keelson::edge {

/// The versions of the protocol that this build speaks, the best first. They are agreed by ALPN.
inline const std::vector<int> protocol_versions{1};

struct TlsOptions {
  std::string authority;  ///< PEM
  /// In place of `authority`, for a node that is joining: the SHA-256 of its DER form.
  std::string authority_fingerprint;
  net::Identity identity;  ///< A node that is joining has none.
  std::vector<int> versions = protocol_versions;
};

/// What a node's verified certificate says.
struct Subject {
  std::string node;
  std::string identity;  ///< Tells one joining of the node from another.
  Time not_before;
  Time not_after;
};

struct TlsSettings;
using TlsContext = std::shared_ptr<const TlsSettings>;

[[nodiscard]] Result<TlsContext> hub_tls(const TlsOptions& options);
[[nodiscard]] Result<TlsContext> node_tls(const TlsOptions& options);

/// One connection. While idle it holds no buffers. No call blocks.
class TlsStream {
 public:
  /// A node sends `server_name`, if any, for load balancers that route by it.
  [[nodiscard]] static Result<TlsStream> over(Descriptor socket, TlsContext context,
                                              const std::string& server_name = {});

  /// Whether it is done.
  [[nodiscard]] Result<bool> shake_hands();
  /// 0 if nothing has arrived. The end of the stream is an error.
  [[nodiscard]] Result<std::size_t> read(std::span<char> buffer);
  /// After 0, the next call must offer the same bytes.
  [[nodiscard]] Result<std::size_t> write(std::string_view bytes);

  /// Whether the last call gave up for want of room to write.
  [[nodiscard]] bool wants_to_write() const;
  [[nodiscard]] bool is_hub() const;
  [[nodiscard]] const Descriptor& socket() const { return socket_; }
  [[nodiscard]] Traffic traffic() const;
  /// Nothing if the peer showed no certificate.
  [[nodiscard]] std::optional<Subject> subject() const;

 private:
  TlsStream(Descriptor socket, TlsContext context);
  Result<> check(int returned) const;

  Descriptor socket_;
  TlsContext context_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace keelson::edge
