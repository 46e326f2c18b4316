#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "../part_flags.h"
#include "finding.h"

namespace keelson::cli::doctor {

struct Brief {
  ConfigOverrides config;
  std::vector<std::string> components;  ///< None: the controllers whose kinds are installed.
  std::string user;                     ///< Whose permissions to check. Empty: the caller's.
  ChosenPart part;
  bool lease_is_known = false;  ///< Otherwise all are looked for.
  std::string edge_namespace;
  Duration timeout{};  ///< For each request.
};

/// Asks the cluster, and gives each finding as it is made. It stores nothing there. It ends early
/// if the server can't be asked.
void examine(const Brief& brief, const std::function<void(const Finding&)>& report,
             const std::stop_token& stop);

}  // namespace keelson::cli::doctor
