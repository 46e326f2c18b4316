#pragma once

#include <string>
#include <string_view>

namespace keelson::sandbox {

/// The name that containerd reports: `index` is `docker.io/library/index:latest`.
[[nodiscard]] std::string normalize_image(std::string_view image);

/// `repository@sha256:...`: the digest in the name, or else one made up from the name.
[[nodiscard]] std::string image_id(std::string_view image);

/// Whether `image` is among `list`, which has commas between its images, however each is spelt.
[[nodiscard]] bool lists_image(std::string_view list, std::string_view image);

/// 16 hexadecimal digits for each of `words`, that depend on `text` alone.
[[nodiscard]] std::string hex_digest(std::string_view text, int words);

}  // namespace keelson::sandbox
