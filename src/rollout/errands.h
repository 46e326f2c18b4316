#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <keelson/api/object.h>
#include <keelson/core/result.h>
#include <keelson/core/time.h>

namespace keelson::rollout {

/// Kinds of write. One that the server refuses is paused for a while, without holding up the rest.
enum class Errand {
  try_template,
  records,
  sets,
  adopt,
  create_worker,
  create_pod,
  claims,
  gate,
  update,
  remove,
  report,
  report_shards,
  remove_sets,
  remove_claims,
  prune,
};

/// An errand, or the part of it that is refused and paused by itself.
struct Purpose {
  Purpose(Errand of, std::string part = {}) : errand(of), scope(std::move(part)) {}

  Errand errand;
  std::string scope;

  auto operator<=>(const Purpose&) const = default;
};

/// Such a refusal says nothing about what was written.
inline bool exceeds_quota(const Error& error) {
  return error.message.find("exceeded quota") != std::string::npos;
}

/// What is kept of a write until it is answered.
struct Dispatch {
  /// Says whether it has dealt with the answer.
  using Handler = std::function<bool(const Result<Object>&)>;

  Purpose purpose;
  /// The UID of the object that it is conditional on, or the name of one that it creates.
  std::string subject;
  std::optional<std::uint64_t> version;  ///< Of that object.
  Handler handler;
  std::vector<Instant> causes;  ///< When the pod events arrived that it results from.
  bool after_ledger = false;    ///< It may be sent only once this pass's ledger is on record.
};

}  // namespace keelson::rollout
