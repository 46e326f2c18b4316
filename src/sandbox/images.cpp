#include "images.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

namespace keelson::sandbox {
namespace {

/// Without tag and digest. A colon before the last slash is a registry's port.
std::string_view image_repository(std::string_view image) {
  image = image.substr(0, image.find('@'));
  return image.substr(0, image.find(':', image.rfind('/') + 1));
}

}  // namespace

std::string normalize_image(std::string_view image) {
  std::string_view registry = "docker.io";
  const std::string_view first = image.substr(0, image.find('/'));
  if (first != image && (first.find_first_of(".:") != first.npos || first == "localhost")) {
    if (first != "index.docker.io") registry = first;
    image.remove_prefix(first.size() + 1);
  }
  const std::string_view repository = image_repository(image);
  std::string_view version = image.substr(repository.size());
  if (const auto at = version.find('@'); at != version.npos) version.remove_prefix(at);
  const bool official = registry == "docker.io" && repository.find('/') == repository.npos;
  return fmt::format("{}/{}{}{}", registry, official ? "library/" : "", repository,
                     version.empty() ? ":latest" : version);
}

std::string image_id(std::string_view image) {
  std::string name = normalize_image(image);
  if (name.find('@') != std::string::npos) return name;
  return fmt::format("{}@sha256:{}", image_repository(name), hex_digest(name, 4));
}

bool lists_image(std::string_view list, std::string_view image) {
  return !list.empty() && std::ranges::any_of(split(list, ','), [&](std::string_view entry) {
    return normalize_image(trim(entry)) == normalize_image(image);
  });
}

std::string hex_digest(std::string_view text, int words) {
  std::string digits;
  for (int seed = 0; seed < words; ++seed) digits += fmt::format("{:016x}", hash64(text, seed));
  return digits;
}

}  // namespace keelson::sandbox
