#pragma once

#include <string>

namespace keelson::sync::derived {

[[nodiscard]] bool is_cidr(const std::string& text);

}  // namespace keelson::sync::derived
