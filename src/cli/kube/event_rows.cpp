#include "event_rows.h"

#include <algorithm>

#include <keelson/client/object_events.h>
#include <keelson/core/text.h>

namespace keelson::cli {

Result<EventRow> EventRow::of(const Json& event, Time now) {
  const core::v1::Event typed(KEELSON_TRY(Object::from_json(event)));
  // A time before 1970 is nonsense, and the subtraction could overflow.
  const auto since = [&](Time then) {
    return then > Time() ? format_age(now - then) : "<unknown>";
  };
  const auto about = typed.involved_object();
  const std::string_view component = typed.source().component();
  EventRow row{.last_seen = keelson::last_seen(typed),
               .type = std::string(typed.type()),
               .reason = std::string(typed.reason()),
               .object = std::string(about.kind()).append("/").append(about.name()),
               .source = std::string(component.empty() ? typed.reporting_component() : component),
               .message = std::string(trim(typed.message()))};
  row.age = since(row.last_seen);
  if (const std::int64_t times = times_seen(typed); times > 1) {
    row.age += " (x" + std::to_string(times) + " over " + since(first_seen(typed)) + ")";
  }
  return row;
}

}  // namespace keelson::cli
