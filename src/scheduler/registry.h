#pragma once

#include <keelson/scheduler/adapter.h>

namespace keelson::scheduler {

[[nodiscard]] Result<AdapterFactory> find_adapter(std::string_view name);

}  // namespace keelson::scheduler
