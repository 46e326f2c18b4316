#pragma once

#include <string>
#include <vector>

#include <keelson/scheduler/pod_spec.h>

// Nomad and Docker mount a volume only whole, so each `subPath` is a volume of its own: a part.
// Binding a folder within the volume instead would follow a link that a container has planted
// there, to any file of the host.
namespace keelson::scheduler::detail {

/// Ends in a slash unless it is empty, so that a prefix is a parent.
[[nodiscard]] std::string as_folder(const std::string& sub_path);

/// What a part adds to its volume's name. Nothing, for the whole.
[[nodiscard]] std::string part_suffix(const std::string& sub_path);

/// Whether `name` is that of a part of the volume `whole`.
[[nodiscard]] bool is_part_of(const std::string& name, const std::string& whole);

/// Mounts that put the pod's other parts where `container` expects them within `mount`.
[[nodiscard]] std::vector<VolumeMount> parts_within(const VolumeMount& mount,
                                                    const Container& container,
                                                    const PodSpec& spec);

/// The suffixes of the volumes that would hold `sub_path`'s files if it weren't a part.
[[nodiscard]] std::vector<std::string> outer_suffixes(const std::string& sub_path);

}  // namespace keelson::scheduler::detail
