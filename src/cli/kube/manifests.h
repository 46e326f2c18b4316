#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/result.h>

namespace keelson::cli {

using ParseFile = std::function<Result<std::vector<Json>>(std::string_view bytes)>;

/// The objects in files, folders and standard input (`-`), in order. Of a folder it reads the
/// `.yaml`, `.yml` and `.json` files by name, and leaves out what is hidden. It fails if any can't
/// be read, or if there is no object at all.
[[nodiscard]] Result<std::vector<Json>> read_manifests(const std::vector<std::string>& paths,
                                                       bool recursive, const ParseFile& parse = {});

}  // namespace keelson::cli
