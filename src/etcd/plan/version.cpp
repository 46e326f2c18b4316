#include "plan/version.h"

#include <array>

#include <keelson/core/text.h>

namespace keelson::etcd {

std::optional<Version> Version::parse(std::string_view text) {
  const auto parts = split(text.substr(0, text.find_first_of("-+")), '.');
  std::array<int, 3> numbers{};
  if (parts.size() != numbers.size()) return std::nullopt;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto number = parse_int(parts[i]);
    if (!number || *number > 1'000'000) return std::nullopt;
    numbers[i] = static_cast<int>(*number);
  }
  return Version{numbers[0], numbers[1], numbers[2]};
}

std::string Version::text() const {
  return std::to_string(major) + "." + std::to_string(minor) + "." + std::to_string(patch);
}

std::string upgrade_obstacle(Version oldest, Version newest, Version wanted, bool logs_in) {
  if (wanted < newest) {
    return wanted.text() + " is a downgrade, since a member has run " + newest.text() +
           ". Set that or a later version, or restore a backup into a new cluster";
  }
  if (!oldest || (wanted.major == oldest.major && wanted.minor == oldest.minor)) return {};
  if (wanted.major != oldest.major || wanted.minor > oldest.minor + 1) {
    return wanted.text() + " skips a minor version, since a member runs " + oldest.text() +
           ". Upgrade to " + std::to_string(oldest.major) + "." + std::to_string(oldest.minor + 1) +
           " first";
  }
  for (const Version floor : {Version{3, 5, 32}, Version{3, 6, 11}}) {
    if (oldest.major == floor.major && oldest.minor == floor.minor && oldest < floor) {
      return "a member runs " + oldest.text() + ", and etcd needs " + floor.text() + " before " +
             wanted.text() + ". Upgrade to that first";
    }
  }
  if (logs_in && oldest < Version{3, 5, 0}) {
    return "etcd can't roll from 3.4 to 3.5 with authentication on. Turn it off, and leave out "
           "secure.auth until the upgrade is over";
  }
  return {};
}

}  // namespace keelson::etcd
