#pragma once

#include <optional>
#include <string>

#include <keelson/sync/store.h>

namespace keelson::sync::engine {

/// `HOST:PID`
[[nodiscard]] std::string this_writer();

/// Whether `writer` was a process of this host that is gone, or whose ID is ours now.
[[nodiscard]] bool has_exited(const std::string& writer);

/// Decides when to take a cluster over. It compares no clocks of two machines: a writer counts as
/// gone once we have seen the same report for a whole lease. A wrong verdict costs only a change of
/// writer, since the store's epoch is what keeps the other out.
class Succession {
 public:
  enum class Verdict { claim, unsure, alive };

  explicit Succession(Duration lease) : lease_(lease) {}

  [[nodiscard]] Verdict observe(const Holder& holder, Instant now);

 private:
  Duration lease_;
  std::optional<std::pair<std::int64_t, Time>> report_;
  Instant seen_;
  bool moved_ = false;
};

}  // namespace keelson::sync::engine
