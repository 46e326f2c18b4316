#include "backend.h"

#include <algorithm>

#include <keelson/core/clock.h>
#include <keelson/core/text.h>

namespace keelson::scheduler::detail {

Attempt::Attempt(Backend& backend, const Options& options, Duration default_timeout)
    : on_stop_(options.stop, Forward{&source_}),
      on_close_(backend.closing.get_token(), Forward{&source_}) {
  constexpr std::chrono::milliseconds longest = std::chrono::years(100);
  const Duration timeout = options.timeout.count() == 0
                               ? default_timeout
                               : std::clamp(options.timeout, -longest, longest);
  call_ = {source_.get_token(), Clock::system().after(timeout)};
}

std::string operation(const Backend& backend, std::string_view verb, Kind kind, const Key& key) {
  std::string text = std::string(verb).append(" ").append(info(kind).plural);
  if (!key.name.empty()) text += " " + printable(truncate(key.text(), 320));
  return text + " on " + backend.name;
}

}  // namespace keelson::scheduler::detail
