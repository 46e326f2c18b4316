#pragma once

#include <memory>

#include <keelson/scheduler/adapter.h>

// The adapters that the registry starts with.
namespace keelson::scheduler {

[[nodiscard]] Result<std::unique_ptr<Adapter>> open_kubernetes(const Settings& settings);
[[nodiscard]] Result<std::unique_ptr<Adapter>> open_k3s(const Settings& settings);
[[nodiscard]] Result<std::unique_ptr<Adapter>> open_nomad(const Settings& settings);
[[nodiscard]] Result<std::unique_ptr<Adapter>> open_compose(const Settings& settings);

}  // namespace keelson::scheduler
