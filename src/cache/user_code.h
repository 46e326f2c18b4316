#pragma once

#include <exception>
#include <string_view>

#include <keelson/api/object.h>
#include <keelson/core/log.h>

namespace keelson::detail {

/// Runs a user's function about `object`. An exception is logged with `message`, since it would
/// otherwise end the process from one of our threads.
template <class F>
void run_user_code(std::string_view message, const Object& object, const F& function) {
  const auto report = [&](std::string_view what) {
    log::error(message, {{"kind", object.kind()}, {"key", object.key().text()}, {"error", what}});
  };
  try {
    function();
  } catch (const std::exception& thrown) {
    report(thrown.what());
  } catch (...) {
    report("not a std::exception");
  }
}

}  // namespace keelson::detail
