#pragma once

#include <string>
#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/result.h>

#include "plan/record.h"

/// What the operator keeps in the API server. Reading a later format fails, so that it is left as
/// it is.
namespace keelson::etcd {

/// `status.record` of an EtcdCluster.
struct Stored {
  plan::Record record;
  Json accepted;  ///< The `Spec::source` in force. Null until one has been accepted.
};

[[nodiscard]] Result<Stored> read_stored(const Json& status);
[[nodiscard]] Json write_stored(const Stored& stored);

inline constexpr std::string_view mark_annotation = "etcd.keelson.dev/data";

[[nodiscard]] Result<plan::Mark> read_mark(const Json& claim);
/// The value of `mark_annotation`.
[[nodiscard]] std::string write_mark(const plan::Mark& mark);

/// As etcd's logs show it. The API server would round a large number.
[[nodiscard]] std::string hex_id(plan::MemberId id);

[[nodiscard]] std::string_view phase_name(plan::Outcome::Phase phase);

}  // namespace keelson::etcd
