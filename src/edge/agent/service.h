#pragma once

#include <stop_token>
#include <string>

#include "agent/agent.h"
#include "agent/settings.h"

namespace keelson::edge::agent {

/// The agent of a node's folder, on its SQLite store. A damaged store is set aside, and the new one
/// answers with errors until a hub has filled it.
[[nodiscard]] Result<Agent> open_agent(const Settings& settings);

/// `keelson edge agent`. It runs until `stop`, or until the store turns out to be damaged. A
/// `key_file` takes the place of the one that was chosen on joining.
[[nodiscard]] Result<> run_agent(const std::string& folder, const std::string& key_file,
                                 const std::stop_token& stop);

}  // namespace keelson::edge::agent
