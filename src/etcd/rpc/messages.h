#pragma once

#include <initializer_list>
#include <variant>

#include "rpc/client.h"

/// The protobuf messages of `etcdserverpb`. Fields that aren't known are skipped.
namespace keelson::etcd::rpc {

struct WireField {
  std::uint32_t number;
  std::variant<std::uint64_t, std::string_view> value;
};
[[nodiscard]] std::string encode(std::initializer_list<WireField> fields);

[[nodiscard]] Result<Status> decode_status(std::string_view message);
/// Of a MemberListResponse, or the one that a MemberAddResponse added.
[[nodiscard]] Result<std::vector<Member>> decode_members(std::string_view message);
[[nodiscard]] Result<std::vector<Alarm>> decode_alarms(std::string_view message);
/// Also the revision of a PutResponse.
[[nodiscard]] Result<Range> decode_range(std::string_view message);
/// Empty if it is absent.
[[nodiscard]] Result<std::string_view> decode_bytes(std::string_view message, std::uint32_t number);

}  // namespace keelson::etcd::rpc
