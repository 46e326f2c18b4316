#pragma once

#include <array>
#include <string>
#include <string_view>

namespace keelson::scheduler::nomad {

inline constexpr std::string_view hostname_label = "kubernetes.io/hostname";

/// A node's labels are its `Meta` and these, which stand for what Nomad knows anyway.
struct WellKnownLabel {
  std::string_view key;
  std::string_view attribute;
};

inline constexpr std::array<WellKnownLabel, 3> well_known_labels{{
    {hostname_label, "unique.hostname"},
    {"kubernetes.io/os", "kernel.name"},
    {"kubernetes.io/arch", "cpu.arch"},
}};

[[nodiscard]] inline std::string constraint_target(std::string_view label) {
  if (label == hostname_label) return "${node.unique.name}";
  for (const WellKnownLabel& known : well_known_labels) {
    if (known.key == label) return "${attr." + std::string(known.attribute) + "}";
  }
  return "${meta." + std::string(label) + "}";
}

}  // namespace keelson::scheduler::nomad
