#include "names.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <keelson/core/text.h>
#include <keelson/rollout/kinds.h>

namespace keelson::rollout {

bool is_reserved_label(std::string_view key) {
  constexpr std::array reserved{group_label,  set_label,    version_label, replica_label,
                                worker_label, gang_label,   part_label,    role_label,
                                shard_label,  ordinal_label};
  return std::ranges::find(reserved, key) != reserved.end();
}

std::string worker_name(std::string_view set, std::uint64_t entropy) {
  return fmt::format("{}-{:08x}-a", set, static_cast<std::uint32_t>(entropy));
}

std::string_view replica_of_worker(std::string_view worker) {
  if (worker.ends_with("-a") || worker.ends_with("-b")) worker.remove_suffix(2);
  return worker;
}

std::string backup_name(std::string_view worker) {
  return fmt::format("{}-{}", replica_of_worker(worker), worker.ends_with("-a") ? 'b' : 'a');
}

std::string part_name(std::string_view worker, std::string_view part) {
  if (part.empty()) return std::string(worker);
  const std::string_view replica = replica_of_worker(worker);
  return fmt::format("{}.{}{}", replica, part, worker.substr(replica.size()));
}

std::string without_part(std::string_view worker, std::string_view part) {
  std::string name(worker);
  const std::size_t end = replica_of_worker(worker).size();
  const std::string infix = fmt::format(".{}", part);
  if (!part.empty() && worker.substr(0, end).ends_with(infix)) {
    name.erase(end - infix.size(), infix.size());
  }
  return name;
}

std::string claim_name(std::string_view claim_template, std::string_view set, std::string_view part,
                       int ordinal) {
  return fmt::format("{}-{}{}{}-{}", claim_template, set, part.empty() ? "" : ".", part, ordinal);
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
