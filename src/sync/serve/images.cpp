#include "images.h"

#include <algorithm>

#include <fnmatch.h>

#include <keelson/core/text.h>

namespace keelson::sync::serve {
namespace {

struct ImageName {
  std::string repository;
  std::string tag;
  std::string digest;
};

ImageName split_image(std::string_view text) {
  if (text.starts_with("sha256:")) return {.digest = std::string(text)};
  ImageName image;
  if (const std::size_t at = text.find('@'); at != std::string_view::npos) {
    image.digest = text.substr(at + 1);
    text = text.substr(0, at);
  }
  if (const std::size_t mark = text.find_last_of(":/");
      mark != std::string_view::npos && text[mark] == ':') {
    image.tag = text.substr(mark + 1);
    text = text.substr(0, mark);
  }
  image.repository = text;
  return image;
}

// As a container runtime completes it.
std::string full_repository(std::string name) {
  const std::size_t slash = name.find('/');
  if (slash == std::string::npos ||
      (name.find_first_of(".:") > slash && !name.starts_with("localhost/"))) {
    name.insert(0, "docker.io/");
  }
  if (name.starts_with("docker.io/") && std::ranges::count(name, '/') == 1) {
    name.insert(name.find('/'), "/library");
  }
  return name;
}

bool fits_pattern(const std::string& pattern, const std::string& text) {
  return pattern.empty() || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool is_image(const ImageName& wanted, std::string_view text) {
  ImageName image = split_image(text);
  if (image.tag.empty() && image.digest.empty()) image.tag = "latest";
  const std::string repository = full_repository(image.repository);
  return (fits_pattern(wanted.repository, repository) ||
          fits_pattern("*/" + wanted.repository, repository) ||
          full_repository(wanted.repository) == repository) &&
         (wanted.digest.empty() ? fits_pattern(wanted.tag, image.tag)
                                : image.digest.starts_with(wanted.digest));
}

void collect_images(const Json& value, Words& images) {
  for (const Json& item : value.items()) collect_images(item, images);
  for (const auto& [key, member] : value.members()) {
    if (key != "containers" && key != "initContainers" && key != "ephemeralContainers") {
      collect_images(member, images);
      continue;
    }
    for (const Json& container : member.items()) {
      const std::string_view image = container["image"].string_or();
      if (!image.empty() && !has_word(images, image)) images.emplace_back(image);
    }
  }
}

}  // namespace

Words images_of(const Json& object) {
  Words images;
  collect_images(object["spec"], images);
  return images;
}

bool runs_image(const Json& object, std::string_view wanted) {
  const ImageName name = split_image(wanted);
  Words images = images_of(object);
  if (!name.digest.empty()) {
    for (const auto& [key, statuses] : object["status"].members()) {
      for (const Json& one : statuses.items()) images.emplace_back(one["imageID"].string_or());
    }
  }
  return std::ranges::any_of(images, [&](const auto& image) { return is_image(name, image); });
}

void presift_image(Filter& filter, std::string_view wanted) {
  const ImageName name = split_image(wanted);
  const std::string last(split(name.repository, '/').back());
  if (!name.digest.empty() || last.empty() || last.find_first_of("*?[\\") != std::string::npos) {
    return;
  }
  filter.fields.push_back({{"spec"}, FieldTerm::Operator::contains, {last}});
}

}  // namespace keelson::sync::serve
