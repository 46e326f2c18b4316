#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <keelson/net/http.h>

namespace keelson::net::detail {

struct Http1Head {
  std::string method;
  std::string target;
  int status = 0;
  int version = 11;
  Headers headers;
};

/// Parses one HTTP/1 message, and is all that the rest of this layer sees of Beast.
class Http1Parser {
 public:
  enum class Kind { request, response, response_to_head };
  using OnBody = std::function<void(std::string_view)>;

  static std::unique_ptr<Http1Parser> create(Kind kind, std::size_t max_header_bytes,
                                             OnBody on_body);
  virtual ~Http1Parser() = default;

  /// Takes one step: the head, or some of the body. Gives the number of bytes used; the rest must
  /// be offered again. 0 means that it needs more.
  virtual Result<std::size_t> put(std::string_view input) = 0;
  /// Says that no more will come. True if that is a proper end.
  virtual bool put_end() = 0;

  [[nodiscard]] virtual bool has_head() const = 0;
  [[nodiscard]] virtual bool done() const = 0;
  // These need the head.
  [[nodiscard]] virtual bool reusable() const = 0;
  [[nodiscard]] virtual std::uint64_t declared_length() const = 0;

  Http1Head head;
};

std::string_view reason_phrase(int status);

/// Whether `text` can be a method or the name of a header.
bool is_token(std::string_view text);

/// Fails for a header that could break out of its line, or that would contradict the framing.
Result<> check_headers(const Headers& headers);

void append_header(std::string& out, std::string_view name, std::string_view value);

}  // namespace keelson::net::detail
