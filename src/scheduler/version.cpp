#include <keelson/core/text.h>
#include <keelson/scheduler/version.h>

namespace keelson::scheduler {

Result<Version> Version::parse(std::string_view text) {
  const std::string_view bare = text.substr(text.starts_with('v') ? 1 : 0);
  const std::size_t end = bare.find_first_of("+-");
  const auto parts = split(bare.substr(0, end), '.');
  if (parts.size() == 2 || parts.size() == 3) {
    const auto major = parse_int(parts[0]);
    const auto minor = parse_int(parts[1]);
    const auto patch = parse_int(parts.size() == 3 ? parts[2] : "0");
    const std::string suffix(end == std::string_view::npos ? "" : bare.substr(end + 1));
    if (major && minor && patch) return Version{*major, *minor, *patch, suffix};
  }
  return fail(Code::invalid, quote(text) + " is not a version such as v1.26.3");
}

}  // namespace keelson::scheduler
