#pragma once

#include <stdexcept>
#include <utility>

#include <keelson/core/result.h>

namespace keelson::test {

/// The value of a step that has to succeed. Otherwise it throws, which fails the test with the
/// error's text. Unlike `value()`, it also takes a `Result<void>`.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().text());
  return detail::take(std::move(result));
}

}  // namespace keelson::test
