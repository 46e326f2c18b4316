#pragma once

#include <string>
#include <vector>

#include <keelson/scheduler/containers.h>

namespace keelson::scheduler::compose {

/// A tar archive of files that root owns. A path that ends in `/` is a folder.
[[nodiscard]] std::string make_archive(const std::vector<ConfigFile>& files);

}  // namespace keelson::scheduler::compose
