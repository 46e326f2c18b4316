#include "http1.h"

#include <algorithm>
#include <limits>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include <keelson/core/text.h>

namespace keelson::net::detail {
namespace {

namespace http = boost::beast::http;
using BeastError = boost::beast::error_code;
using BeastView = boost::beast::string_view;

template <bool IsRequest>
class BeastParser final : public Http1Parser, private http::basic_parser<IsRequest> {
  using Base = http::basic_parser<IsRequest>;

 public:
  BeastParser(bool bodiless, std::size_t limit, OnBody on_body)
      : limit_(limit), on_body_(std::move(on_body)) {
    Base::header_limit(static_cast<std::uint32_t>(limit));
    Base::body_limit(std::numeric_limits<std::uint64_t>::max());
    Base::skip(bodiless);
  }

  Result<std::size_t> put(std::string_view input) override {
    if (input.empty()) return 0;
    // Beast takes the first line and the fields in separate steps, each with the whole limit.
    if (!has_head()) {
      if (input.substr(0, limit_).find("\r\n\r\n", scanned_) == std::string_view::npos) {
        if (input.size() >= limit_) return too_long();
        scanned_ = input.size() - std::min<std::size_t>(input.size(), 3);
        if (!is_token(input.substr(0, 1))) return fail(Code::malformed, "this is not HTTP/1");
        return 0;
      }
    }
    BeastError error;
    const std::size_t used =
        Base::put(boost::asio::const_buffer(input.data(), input.size()), error);
    // A chunk's size line and the trailers have no limit of their own.
    if (error == http::error::need_more && input.size() - used > limit_) return too_long();
    if (error && error != http::error::need_more) {
      return fail(Code::malformed, "this is not valid HTTP/1: " + error.message());
    }
    return used;
  }

  bool put_end() override {
    if (!has_head()) return false;
    BeastError error;
    Base::put_eof(error);
    return !error;
  }

  [[nodiscard]] bool has_head() const override { return Base::is_header_done(); }
  [[nodiscard]] bool done() const override { return Base::is_done(); }
  [[nodiscard]] bool reusable() const override { return Base::keep_alive(); }
  [[nodiscard]] std::uint64_t declared_length() const override {
    return Base::content_length().value_or(0);
  }

 private:
  [[nodiscard]] Failure too_long() const {
    return fail(Code::limit_exceeded, "the headers exceed " + std::to_string(limit_) + " bytes");
  }

  void on_request_impl(http::verb, BeastView method, BeastView target, int version,
                       BeastError&) override {
    head.method = method;
    head.target = target;
    head.version = version;
  }
  void on_response_impl(int status, BeastView, int version, BeastError&) override {
    head.status = status;
    head.version = version;
  }
  void on_field_impl(http::field, BeastView name, BeastView value, BeastError&) override {
    // Trailers must not pass for headers.
    if (!in_body_) head.headers.push_back({to_lower(name), std::string(value)});
  }
  std::size_t on_body_impl(BeastView body, BeastError&) override {
    on_body_(body);
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, BeastView body, BeastError& error) override {
    return on_body_impl(body, error);
  }
  void on_header_impl(BeastError&) override { in_body_ = true; }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, BeastError&) override {}
  void on_chunk_header_impl(std::uint64_t, BeastView, BeastError&) override {}
  void on_finish_impl(BeastError&) override {}

  std::size_t limit_;
  OnBody on_body_;
  std::size_t scanned_ = 0;
  bool in_body_ = false;
};

}  // namespace

std::unique_ptr<Http1Parser> Http1Parser::create(Kind kind, std::size_t max_header_bytes,
                                                 OnBody on_body) {
  if (kind == Kind::request) {
    return std::make_unique<BeastParser<true>>(false, max_header_bytes, std::move(on_body));
  }
  return std::make_unique<BeastParser<false>>(kind == Kind::response_to_head, max_header_bytes,
                                              std::move(on_body));
}

std::string_view reason_phrase(int status) {
  return http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
}

bool is_token(std::string_view text) {
  constexpr std::string_view delimiters = "\"(),/:;<=>?@[\\]{}";
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return c > ' ' && c < 0x7f && delimiters.find(c) == std::string_view::npos;
  });
}

Result<> check_headers(const Headers& headers) {
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; };
  for (const Header& header : headers) {
    if (!is_token(header.name)) {
      return fail(Code::invalid, quote(header.name) + " can't be the name of a header");
    }
    if (std::ranges::any_of(header.value, is_control)) {
      return fail(Code::invalid,
                  "the " + header.name + " header holds a line break or a control character");
    }
    for (const char* own : {"content-length", "transfer-encoding", "connection", "host"}) {
      if (boost::beast::iequals(header.name, own)) {
        return fail(Code::invalid, "the " + header.name + " header is set for you; leave it out");
      }
    }
  }
  return {};
}

void append_header(std::string& out, std::string_view name, std::string_view value) {
  out.append(name).append(": ").append(value).append("\r\n");
}

}  // namespace keelson::net::detail
