#pragma once

#include <array>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

/// A fuzz target takes any bytes, and throws if the parser breaks one of its promises. It returns
/// whether the input was accepted.
namespace keelson::fuzz {

bool check_delta(std::string_view input);
bool check_frames(std::string_view input);
bool check_json(std::string_view input);
bool check_kubeconfig(std::string_view input);
bool check_list(std::string_view input);
bool check_object(std::string_view input);
bool check_protobuf(std::string_view input);
bool check_quantity(std::string_view input);
bool check_request(std::string_view input);
bool check_selector(std::string_view input);
bool check_time(std::string_view input);
bool check_url(std::string_view input);
bool check_watch(std::string_view input);
bool check_yaml(std::string_view input);

struct Target {
  std::string_view name;  ///< Also that of its folder in seeds/.
  bool (*check)(std::string_view input);
};

inline constexpr std::array targets{
    Target{"delta", check_delta},       Target{"frames", check_frames},
    Target{"json", check_json},         Target{"kubeconfig", check_kubeconfig},
    Target{"list", check_list},         Target{"object", check_object},
    Target{"protobuf", check_protobuf}, Target{"quantity", check_quantity},
    Target{"request", check_request},   Target{"selector", check_selector},
    Target{"time", check_time},         Target{"url", check_url},
    Target{"watch", check_watch},       Target{"yaml", check_yaml}};

inline void require(bool holds, std::source_location at = std::source_location::current()) {
  if (holds) return;
  throw std::logic_error(at.file_name() + (':' + std::to_string(at.line())) + " doesn't hold");
}

/// A refusal says why, and can't take over a terminal. Returns false, for "not accepted".
inline bool refused(const Error& error) {
  require(!error.message.empty());
  require(error.text().find_first_of(std::string_view("\0\r\x1b", 3)) == std::string::npos);
  return false;
}

}  // namespace keelson::fuzz
