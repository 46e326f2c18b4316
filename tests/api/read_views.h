#pragma once

#include <keelson/api/object.h>
#include <keelson/core/text.h>

namespace keelson::test {

/// What the accessors of a built-in object's typed handle give, all the way down, in the shape of
/// its JSON. It lacks `managedFields`. The build generates it.
Json read_views(const Object& object);

// One for each scalar of the table.
inline Json json_of_string(std::string_view value) { return value; }
inline Json json_of_bytes(std::string_view value) { return base64_encode(value); }
inline Json json_of_bool(bool value) { return value; }
inline Json json_of_int32(std::int32_t value) { return value; }
inline Json json_of_int64(std::int64_t value) { return value; }
inline Json json_of_real(double value) { return value; }
inline Json json_of_time(Time value) { return format_time(value); }
inline Json json_of_micro_time(Time value) { return format_micro_time(value); }
inline Json json_of_quantity(const Quantity& value) { return value.text(); }
inline Json json_of_int_or_string(const IntOrString& value) { return value.json(); }
inline Json json_of_raw(const RawJson& value) { return value.json().value(); }

}  // namespace keelson::test
