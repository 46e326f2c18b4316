#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include <tl/expected.hpp>

namespace keelson {

/// What went wrong, as coarsely as a caller needs in order to choose its next step.
enum class Code {
  invalid,            ///< Bad input: ours, a file's, or a request that the server refused as such.
  unauthorized,       ///< 401
  forbidden,          ///< 403
  not_found,          ///< 404, or a missing file
  already_exists,     ///< 409 on create
  conflict,           ///< 409: a precondition or resource version no longer holds
  expired,            ///< 410: a resource version or continue token is too old
  too_many_requests,  ///< 429
  unavailable,        ///< No connection, a lost one, or 5xx. A write may still have happened.
  timeout,            ///< A deadline passed. A write may still have happened.
  cancelled,          ///< The caller's stop token fired.
  limit_exceeded,     ///< Input past a stated limit of size or depth
  malformed,          ///< A reply that can't be decoded
  unknown,
};

/// A failure that the outside world caused. It never holds a credential.
struct Error {
  Code code = Code::unknown;
  std::string message;    ///< The cause and, where we know it, the fix.
  std::string operation;  ///< What was tried, outermost first: `get pods default/web`.
  int status = 0;         ///< The HTTP status, if a server answered.
  std::string reason;     ///< The `reason` of the server's Status object, if it sent one.

  /// The same error, as part of a larger operation.
  [[nodiscard]] Error during(std::string_view outer) const;

  /// `operation: message`, for a person.
  [[nodiscard]] std::string text() const;
};

}  // namespace keelson

/// What `Result::value()` throws. The stock one drops the message.
template <>
class tl::bad_expected_access<keelson::Error> : public std::exception {
 public:
  explicit bad_expected_access(keelson::Error error)
      : error_(std::move(error)), text_(error_.text()) {}

  [[nodiscard]] const char* what() const noexcept override { return text_.c_str(); }
  [[nodiscard]] const keelson::Error& error() const { return error_; }

 private:
  keelson::Error error_;
  std::string text_;
};

namespace keelson {

/// A value, or the Error that stands in its place.
template <class T = void>
using Result = tl::expected<T, Error>;

/// Converts to a failed Result of any type.
using Failure = tl::unexpected<Error>;

[[nodiscard]] Failure fail(Error error);
[[nodiscard]] Failure fail(Code code, std::string message);

/// Whether `result` failed with `code`.
template <class T>
[[nodiscard]] bool failed_with(const Result<T>& result, Code code) {
  return !result && result.error().code == code;
}

namespace detail {

template <class T>
T take(Result<T>&& result) {
  return *std::move(result);
}
inline void take(Result<void>&& /*result*/) {}

}  // namespace detail
}  // namespace keelson

/// Yields the value of a Result, or returns its error from the enclosing function.
#define KEELSON_TRY(...) KEELSON_TRY_COUNTED(__COUNTER__, __VA_ARGS__)
#define KEELSON_TRY_COUNTED(n, ...) KEELSON_TRY_NAMED(n, __VA_ARGS__)
#define KEELSON_TRY_NAMED(n, ...)                                                   \
  __extension__({                                                                   \
    auto keelson_try##n = (__VA_ARGS__);                                            \
    if (!keelson_try##n) return ::keelson::fail(std::move(keelson_try##n.error())); \
    ::keelson::detail::take(std::move(keelson_try##n));                             \
  })
