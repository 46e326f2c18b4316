#include <keelson/core/result.h>

namespace keelson {

Error Error::during(std::string_view outer) const {
  Error wrapped = *this;
  wrapped.operation = std::string(outer);
  if (!operation.empty()) wrapped.operation += ": " + operation;
  return wrapped;
}

std::string Error::text() const { return operation.empty() ? message : operation + ": " + message; }

Failure fail(Error error) { return Failure(std::move(error)); }

Failure fail(Code code, std::string message) {
  return Failure(Error{.code = code, .message = std::move(message)});
}

}  // namespace keelson
