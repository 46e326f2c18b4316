#pragma once

#include "exchange.h"

// The JSON that the web page asks for. It is no stable interface. Times are Unix milliseconds.
namespace keelson::sync::serve {

/// The objects that matched a search at some time in a window, each with its changes and events.
[[nodiscard]] Result<Json> timeline_data(Exchange& exchange);

/// One object's changes, newest first, each with a summary.
[[nodiscard]] Result<Json> history_data(Exchange& exchange);

/// One of those changes: its diff, and the object after it.
[[nodiscard]] Result<Json> change_data(Exchange& exchange);

[[nodiscard]] std::int64_t unix_millis(Time time);
[[nodiscard]] const char* change_name(Revision::Type type);
[[nodiscard]] Result<Json> gaps_data(const View& view, const Words& kinds);

}  // namespace keelson::sync::serve
