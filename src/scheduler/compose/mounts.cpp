#include <algorithm>

#include <keelson/core/text.h>

#include "compose/labels.h"
#include "compose/render.h"
#include "volume_parts.h"

namespace keelson::scheduler::compose {
namespace {

using detail::as_folder;

class MountRenderer {
 public:
  MountRenderer(PodPlan& plan, const Identity& identity, const PodSpec& spec,
                const Whereabouts& where, const Surroundings& around)
      : plan_(plan),
        container_(plan.containers.back()),
        identity_(identity),
        spec_(spec),
        where_(where),
        around_(around) {}

  Result<> add(const VolumeMount& mount, const std::string& field) {
    if (!mount.sub_path_expr.empty()) return refuse(where_.kind, field + "subPathExpr");
    const std::string part = as_folder(mount.sub_path);
    if (!mount.mount_path.starts_with('/') || part.starts_with('/') || part.starts_with("../")) {
      return fail(Code::invalid,
                  field + "mountPath must be absolute, and subPath within the volume");
    }
    const auto volume = std::ranges::find(spec_.volumes, mount.name, &Volume::name);
    if (volume == spec_.volumes.end()) {
      return fail(Code::invalid, field + "name: the pod has no volume " + quote(mount.name));
    }
    if (volume->config) return add_config(*volume->config, mount, field);
    if (volume->host_path) return add_host_path(*volume->host_path, mount);
    const std::vector<VolumeMount> inner = detail::parts_within(mount, container_.source, spec_);
    if (!inner.empty() && (mount.read_only || (volume->claim && volume->claim->read_only))) {
      if (volume->empty_dir && volume->empty_dir->medium == "Memory") {
        return refuse(where_.kind, field + "readOnly",
                      "in memory, it can't be around another mount's subPath");
      }
      container_.mounts_in_read_only = true;
    }
    KEELSON_TRY(add_part(*volume, mount, field));
    for (const VolumeMount& each : inner) KEELSON_TRY(add_part(*volume, each, field));
    if (volume->claim) note_claim_part(volume->claim->name, part, field);
    return {};
  }

 private:
  Result<> add_part(const Volume& volume, const VolumeMount& mount, const std::string& field) {
    const std::string suffix = detail::part_suffix(mount.sub_path);
    if (volume.empty_dir) return add_scratch(*volume.empty_dir, mount, suffix, field);
    add_volume(volume.claim->name + suffix, mount, mount.read_only || volume.claim->read_only);
    return {};
  }

  void note_claim_part(const std::string& claim, const std::string& part,
                       const std::string& field) {
    const std::string whole = in_project(identity_.project, claim);
    ClaimPart noted{field + "subPath", whole + detail::part_suffix(part)};
    for (const std::string& suffix : detail::outer_suffixes(part)) {
      noted.outer_volumes.push_back(whole + suffix);
    }
    plan_.claim_parts.push_back(std::move(noted));
  }

  Json& add_mount(std::string_view type, const VolumeMount& mount, bool read_only) {
    return container_.body["HostConfig"]["Mounts"].push_back(
        Json::object({{"Type", type}, {"Target", mount.mount_path}, {"ReadOnly", read_only}}));
  }

  // The engine makes a missing volume, with these labels.
  Json& add_volume(const std::string& name, const VolumeMount& mount, bool read_only) {
    Json& added = add_mount("volume", mount, read_only);
    added["Source"] = in_project(identity_.project, name);
    added["VolumeOptions"]["Labels"] =
        Json::object({{label::project, identity_.project}, {label::volume, name}});
    return added;
  }

  Result<> add_scratch(const EmptyDirVolume& scratch, const VolumeMount& mount,
                       const std::string& suffix, const std::string& field) {
    const std::string volume = scratch_prefix(identity_) + mount.name + suffix;
    const std::string name = volume.substr(in_project(identity_.project, "").size());
    Json& options = add_volume(name, mount, mount.read_only)["VolumeOptions"];
    options["NoCopy"] = true;

    if (scratch.medium == "Memory") {
      if (container_.init) {
        return refuse(where_.kind, field + "name",
                      "a volume in memory is emptied when an init container ends");
      }
      options["DriverConfig"]["Options"] = Json::object({{"type", "tmpfs"}, {"device", "tmpfs"}});
      if (scratch.size_limit_bytes) {
        options["DriverConfig"]["Options"]["o"] =
            "size=" + std::to_string(*scratch.size_limit_bytes);
      }
    }

    if (mount.read_only || std::ranges::count(plan_.scratch_volumes, volume) > 0) return {};
    plan_.scratch_volumes.push_back(volume);
    // A new volume is root's alone, but an emptyDir is for any user.
    container_.uploads.push_back({mount.mount_path, {{.path = "/", .mode = 0777}}});
    return {};
  }

  Result<> add_host_path(const HostPathVolume& host, const VolumeMount& mount) {
    const std::string path = host.path + (mount.sub_path.empty() ? "" : "/" + mount.sub_path);
    if (!path.starts_with('/')) {
      return fail(Code::invalid, "the hostPath " + quote(path) + " must be absolute");
    }
    // Only the older form makes a missing folder, and it can't hold a colon.
    if ((host.type.empty() || host.type == "DirectoryOrCreate") &&
        (path + mount.mount_path).find(':') == std::string::npos) {
      container_.body["HostConfig"]["Binds"].push_back(path + ":" + mount.mount_path +
                                                       (mount.read_only ? ":ro" : ""));
    } else {
      add_mount("bind", mount, mount.read_only)["Source"] = path;
    }
    return {};
  }

  Result<> add_config(const ConfigVolume& config, const VolumeMount& mount,
                      const std::string& field) {
    const std::string part = as_folder(mount.sub_path);
    Upload upload{mount.mount_path};
    std::vector<ConfigFile> files = KEELSON_TRY(files_of(config, around_.find_config));
    for (ConfigFile& file : files) {
      if (file.path + "/" == part) {
        if (container_.source.read_only_root) {
          return refuse(where_.kind, field + "subPath",
                        "one file can't be copied into a read-only root; mount its folder");
        }
        file.path = mount.mount_path.substr(1);
        container_.uploads.push_back({"/", {std::move(file)}});
        return {};
      }
      if (!file.path.starts_with(part)) continue;
      file.path.erase(0, part.size());
      upload.files.push_back(std::move(file));
    }
    // It hides what the image has there. A read-only one would refuse the files.
    add_mount("volume", mount, false)["VolumeOptions"]["NoCopy"] = true;
    container_.uploads.push_back(std::move(upload));
    return {};
  }

  PodPlan& plan_;
  ContainerPlan& container_;
  const Identity& identity_;
  const PodSpec& spec_;
  const Whereabouts& where_;
  const Surroundings& around_;
};

Result<> check_volume_sources(const PodSpec& spec, const Whereabouts& where) {
  for (std::size_t i = 0; i < spec.volumes.size(); ++i) {
    const Volume& volume = spec.volumes[i];
    const std::string field = where.spec + "volumes[" + std::to_string(i) + "].";
    if (!volume.config && !volume.empty_dir && !volume.host_path && !volume.claim) {
      const std::string source = volume.other.empty() ? "" : volume.other.members().begin()->first;
      return refuse(where.kind, field + printable(source),
                    "use a configMap, an emptyDir, a hostPath or a claim");
    }
    if (!volume.empty_dir || volume.empty_dir->medium == "Memory") continue;
    if (!volume.empty_dir->medium.empty()) return refuse(where.kind, field + "emptyDir.medium");
    if (volume.empty_dir->size_limit_bytes) {
      return refuse(where.kind, field + "emptyDir.sizeLimit", "only memory can be limited");
    }
  }
  return {};
}

}  // namespace

Result<> render_mounts(PodPlan& plan, const Identity& identity, const PodSpec& spec,
                       const Whereabouts& where, const Surroundings& around) {
  KEELSON_TRY(check_volume_sources(spec, where));
  MountRenderer renderer(plan, identity, spec, where, around);
  const std::vector<VolumeMount>& mounts = plan.containers.back().source.volume_mounts;
  for (std::size_t i = 0; i < mounts.size(); ++i) {
    KEELSON_TRY(
        renderer.add(mounts[i], where.container + "volumeMounts[" + std::to_string(i) + "]."));
  }
  return {};
}

}  // namespace keelson::scheduler::compose
