#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/sync/store.h>

namespace keelson::sync {

/// What a source has to mirror at one moment.
struct Offer {
  std::vector<Kind> kinds;
  std::vector<std::string> problems;  ///< Why something that was asked for is not among them.
  std::string details;                ///< As `Report::details`.
};

/// What a watch tells. Without a change it says only that the watch is alive.
struct Event {
  std::optional<Change> change;
  std::string position;  ///< Where a watch resumes after this event. Empty: as before.
  bool backlog = false;  ///< It is known to have happened before this watch began.
};

/// Where objects come from. Each kind has a thread of its own, so every function must be
/// thread-safe, and must return soon after `stop` fires. A callback blocks while the store is slow,
/// and its error ends the call. Whatever fails is tried again.
class Source {
 public:
  using EachObject = std::function<Result<>(Change)>;
  using EachEvent = std::function<Result<>(Event)>;

  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Called at the start, and then at intervals.
  [[nodiscard]] virtual Result<Offer> discover(const std::stop_token& stop) = 0;

  /// Hands over each object once, with the same bytes as a watch gives for the same state. Returns
  /// the position to watch from, or "" for a kind that can only be listed.
  [[nodiscard]] virtual Result<std::string> list(const Resource& resource, const EachObject& each,
                                                 const std::stop_token& stop) = 0;

  /// Tells that it is alive, and then every change after `position`, in order, until it ends or
  /// fails. `Code::expired` calls for a new list, and leaves a gap in history.
  ///
  /// For a kind that can only be listed, it returns when that is worth doing again. Until then an
  /// event says that the last list still holds.
  [[nodiscard]] virtual Result<> watch(const Resource& resource, const std::string& position,
                                       const EachEvent& each, const std::stop_token& stop) = 0;

  /// Whether a watch from `position` has yet to tell of the state that has this version. A re-check
  /// leaves those to the watch, so that history skips nothing.
  [[nodiscard]] virtual bool is_ahead(std::string_view /*version*/,
                                      std::string_view /*position*/) const {
    return false;
  }

  /// Whether a kind that nobody offers now is certain to have ceased to exist. Its objects are then
  /// recorded as deleted.
  [[nodiscard]] virtual bool is_gone(const Resource& /*resource*/,
                                     const std::stop_token& /*stop*/) {
    return false;
  }
};

}  // namespace keelson::sync
