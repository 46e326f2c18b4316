#include "volume_parts.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include <keelson/core/hash.h>

namespace keelson::scheduler::detail {

std::string as_folder(const std::string& sub_path) {
  const std::string path = std::filesystem::path(sub_path + "/").lexically_normal();
  return sub_path.empty() || path == "." ? "" : path;
}

std::string part_suffix(const std::string& sub_path) {
  const std::string folder = as_folder(sub_path);
  return folder.empty() ? "" : "." + short_hash(folder);
}

bool is_part_of(const std::string& name, const std::string& whole) {
  return name.size() == whole.size() + part_suffix("any").size() && name.starts_with(whole) &&
         name.rfind('.') == whole.size();
}

std::vector<VolumeMount> parts_within(const VolumeMount& mount, const Container& container,
                                      const PodSpec& spec) {
  std::set<std::string> folders;
  for (const auto* containers : {&spec.init_containers, &spec.containers}) {
    for (const Container& each : *containers) {
      for (const VolumeMount& other : each.volume_mounts) {
        if (other.name == mount.name) folders.insert(as_folder(other.sub_path));
      }
    }
  }
  const std::string outer = as_folder(mount.sub_path);
  const std::string root = as_folder(mount.mount_path);
  std::vector<VolumeMount> parts;
  for (const std::string& folder : folders) {
    if (folder == outer || !folder.starts_with(outer)) continue;
    const std::string path = root + folder.substr(outer.size());
    const bool covered =
        std::ranges::any_of(container.volume_mounts, [&](const VolumeMount& other) {
          const std::string over = as_folder(other.mount_path);
          return over.size() > root.size() && path.starts_with(over);
        });
    if (covered) continue;
    parts.push_back({mount.name, path.substr(0, path.size() - 1), mount.read_only, folder});
  }
  return parts;
}

std::vector<std::string> outer_suffixes(const std::string& sub_path) {
  const std::string folder = as_folder(sub_path);
  std::vector<std::string> suffixes;
  for (std::size_t end = 0; end < folder.size(); end = folder.find('/', end) + 1) {
    suffixes.push_back(part_suffix(folder.substr(0, end)));
  }
  return suffixes;
}

}  // namespace keelson::scheduler::detail
