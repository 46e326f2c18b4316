#pragma once

#include <exception>
#include <string>

#include <keelson/core/result.h>

namespace keelson::detail {

/// Calls a user's function that gives a Result, and turns what it throws into a failure.
template <class F>
auto catching(const F& function) -> decltype(function()) {
  try {
    return function();
  } catch (const tl::bad_expected_access<Error>& thrown) {
    return fail(thrown.error());
  } catch (const std::exception& thrown) {
    return fail(Code::unknown, std::string("exception: ") + thrown.what());
  } catch (...) {
    return fail(Code::unknown, "exception of an unknown type");
  }
}

}  // namespace keelson::detail
