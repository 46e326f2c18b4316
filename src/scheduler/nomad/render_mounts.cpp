#include <algorithm>

#include <keelson/core/text.h>

#include "../volume_parts.h"
#include "interpolation.h"
#include "record.h"
#include "render.h"

namespace keelson::scheduler::nomad {
namespace {

/// A template that yields exactly the file's bytes.
Json template_for(const std::string& folder, const ConfigFile& file) {
  const std::string& content = file.content;
  const bool readable = !content.empty() && content.find("{{") == std::string::npos &&
                        Json::parse(Json(content).dump()).value_or(Json()) == content;
  std::string mode;
  for (const int shift : {9, 6, 3, 0}) mode += static_cast<char>('0' + ((file.mode >> shift) & 7));
  return Json::object(
      {{"DestPath", folder + "/" + file.path},
       {"Perms", mode},
       {"EmbeddedTmpl",
        readable ? content : "{{ \"" + base64_encode(content) + "\" | base64Decode }}"}});
}

/// Of the folders that a group's tasks share, any user can write to only two.
std::string shared_folder(const PodSpec& spec, const std::string& name) {
  int position = 0;
  for (const Volume& volume : spec.volumes) {
    if (volume.name == name) break;
    if (volume.empty_dir && volume.empty_dir->medium.empty()) ++position;
  }
  if (position > 1) return "../alloc/keelson-" + name;
  return position == 0 ? "../alloc/data" : "../alloc/tmp";
}

std::int64_t mounts_of(const PodSpec& spec, const std::string& name) {
  std::int64_t count = 0;
  for (const auto* containers : {&spec.init_containers, &spec.containers}) {
    for (const Container& container : *containers) {
      count += std::ranges::count(container.volume_mounts, name, &VolumeMount::name);
    }
  }
  return count;
}

/// Docker makes a folder to mount on only in a volume that it can write to.
bool has_mount_points(const PodSpec& spec, const Container& container, const VolumeMount& mount) {
  if (!mount.read_only) return true;
  if (std::ranges::count(spec.init_containers, container.name, &Container::name) > 0) return false;
  const std::size_t parts = detail::parts_within(mount, container, spec).size();
  return std::ranges::any_of(spec.init_containers, [&](const Container& init) {
    return std::ranges::any_of(init.volume_mounts, [&](const VolumeMount& other) {
      return other.name == mount.name && !other.read_only &&
             detail::as_folder(other.sub_path) == detail::as_folder(mount.sub_path) &&
             detail::parts_within(other, init, spec).size() >= parts;
    });
  });
}

}  // namespace

std::set<std::string> parts_of_claim(const PodSpec& spec, const std::string& volume) {
  std::set<std::string> parts;
  for (const auto* containers : {&spec.init_containers, &spec.containers}) {
    for (const Container& container : *containers) {
      for (const VolumeMount& mount : container.volume_mounts) {
        if (mount.name == volume) parts.insert(detail::as_folder(mount.sub_path));
      }
    }
  }
  if (parts.empty()) parts.insert("");
  return parts;
}

Result<> render_mounts(const Workload& workload, const Container& container, const std::string& at,
                       const Surroundings& around, Json& task) {
  const PodSpec& spec = workload.pod_template.spec;
  for (const VolumeMount& mount : container.volume_mounts) {
    const auto refuse_mount = [&](const std::string& field, std::string_view why = {}) {
      return refuse(workload.kind, (at + ".volumeMounts[].").append(field), why);
    };
    const auto volume = std::ranges::find(spec.volumes, mount.name, &Volume::name);
    if (!mount.sub_path_expr.empty()) return refuse_mount("subPathExpr");
    if (volume == spec.volumes.end() || volume->claim) {
      std::vector<VolumeMount> parts = detail::parts_within(mount, container, spec);
      const bool sealed = volume != spec.volumes.end() && volume->claim->read_only;
      if (!parts.empty() && (sealed || !has_mount_points(spec, container, mount))) {
        return refuse_mount("readOnly around another mount's subPath",
                            "let an init container mount the same folder for writing");
      }
      parts.insert(parts.begin(), mount);
      for (const VolumeMount& part : parts) {
        task["VolumeMounts"].push_back(
            Json::object({{"Volume", part.name + detail::part_suffix(part.sub_path)},
                          {"Destination", part.mount_path},
                          {"ReadOnly", part.read_only}}));
      }
      continue;
    }

    Json entry =
        Json::object({{"target", for_driver(mount.mount_path)}, {"readonly", mount.read_only}});
    if (volume->empty_dir && !volume->empty_dir->medium.empty()) {
      if (volume->empty_dir->medium != "Memory" || mounts_of(spec, mount.name) > 1) {
        return refuse_mount("name " + quote(mount.name),
                            "an emptyDir's medium can only be Memory, and then not shared");
      }
      entry["type"] = "tmpfs";
      if (const auto size = volume->empty_dir->size_limit_bytes) {
        entry["tmpfs_options"].push_back(Json::object({{"size", *size}}));
      }
      task["Config"]["mount"].push_back(std::move(entry));
      continue;
    }

    std::string source;
    bool must_exist = false;
    if (volume->config) {
      source = std::string(config_folder) + mount.name;
      for (const ConfigFile& file : KEELSON_TRY(files_of(*volume->config, around.config))) {
        Json rendered = template_for(source, file);
        Json::Items& all = task["Templates"].edit_items();
        if (std::ranges::find(all, rendered) == all.end()) all.push_back(std::move(rendered));
      }
    } else if (const auto& host = volume->host_path) {
      source = host->path;
      must_exist = !host->type.empty() && host->type != "DirectoryOrCreate";
    } else {
      source = shared_folder(spec, mount.name);
    }
    if (!mount.sub_path.empty()) source += "/" + mount.sub_path;

    // Only the short form makes a folder that is missing, and only the long one takes a colon.
    if (must_exist || (source + mount.mount_path).find(':') != std::string::npos) {
      entry["type"] = "bind";
      entry["source"] = for_driver(source);
      entry["readonly"] = mount.read_only || volume->config.has_value();
      task["Config"]["mount"].push_back(std::move(entry));
    } else {
      task["Config"]["volumes"].push_back(for_driver(
          source + ":" + mount.mount_path + (mount.read_only || volume->config ? ":ro" : "")));
    }
  }
  return {};
}

}  // namespace keelson::scheduler::nomad
