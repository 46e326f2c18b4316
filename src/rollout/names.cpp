#include "names.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/text.h>

namespace keelson::rollout {

std::string worker_name(std::string_view set, std::uint64_t entropy) {
  return fmt::format("{}-{:08x}-a", set, static_cast<std::uint32_t>(entropy));
}

std::string_view replica_of_worker(std::string_view worker) {
  return worker.substr(0, worker.rfind('-'));
}

std::string_view set_of_worker(std::string_view worker) {
  constexpr std::size_t suffix = std::string_view("-01234567-a").size();
  return worker.size() > suffix ? worker.substr(0, worker.size() - suffix) : std::string_view();
}

std::string pod_name(std::string_view worker, std::string_view worker_uid) {
  return fmt::format("{}-{}", worker, worker_uid.substr(0, 4));
}

bool is_object_name(std::string_view name) {
  return std::ranges::all_of(split(name, '.'), [](std::string_view part) {
    return !part.empty() && part.front() != '-' && part.back() != '-' &&
           part.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  });
}

}  // namespace keelson::rollout
