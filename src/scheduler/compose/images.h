#pragma once

#include <string>

#include "compose/engine.h"

namespace keelson::scheduler::compose {

struct ImageName {
  std::string registry;    ///< As Docker's `config.json` names it.
  std::string repository;  ///< With its registry, as written.
  std::string version;     ///< A digest or a tag. Never empty, which would pull every tag.
};

[[nodiscard]] Result<ImageName> parse_image_name(const std::string& image);

/// The engine's description of an image that it has.
[[nodiscard]] Result<Json> inspect_image(Engine& engine, const std::string& image,
                                         const Call& call);

/// Pulls as the container's policy says, with the credentials of `docker login`.
[[nodiscard]] Result<> provide_image(Engine& engine, const Container& container, const Call& call);

}  // namespace keelson::scheduler::compose
