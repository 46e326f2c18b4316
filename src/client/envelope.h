#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <keelson/api/object.h>

namespace keelson::detail {

inline constexpr std::string_view protobuf_type = "application/vnd.kubernetes.protobuf";
inline constexpr std::string_view protobuf_magic{"k8s\0", 4};

/// The first few fields of a small protobuf message, by number. The views point into it.
struct Fields {
  std::array<std::string_view, 7> bytes{};
  std::array<std::uint64_t, 7> numbers{};

  /// Nothing if the message is broken.
  static std::optional<Fields> of(std::string_view message);
};

/// What wraps every protobuf object on the wire. The views point into it.
struct Envelope {
  std::string_view api_version;
  std::string_view kind;
  std::string_view message;
};

std::optional<Envelope> open_envelope(std::string_view body);

/// What a JSON object is taken to be if it doesn't say.
struct TypeName {
  std::string api_version;
  std::string kind;
};

/// One object in either encoding.
Result<Object> decode_object(std::string_view body, const TypeName& fallback = {});

}  // namespace keelson::detail
