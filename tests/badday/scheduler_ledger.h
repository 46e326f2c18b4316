#pragma once

#include <set>
#include <string>

#include "trail.h"

namespace keelson::badday {

/// Judges a client's writes through the scheduler interface, and its watch of the same objects.
class SchedulerLedger {
 public:
  /// `backend` starts each line.
  explicit SchedulerLedger(std::string backend) : backend_(std::move(backend)) {}

  void applied(const std::string& name, const std::string& state);
  /// Before its deletion is asked for. Its name isn't used again.
  void doom(const std::string& name);

  /// `type` is `ADDED`, `MODIFIED` or `DELETED`.
  void watched(std::string_view type, const std::string& name, const std::string& state);
  [[nodiscard]] const Trail& watch() const { return watch_; }

  /// `past` has all that the backend may have held so far, and `now` what it holds.
  [[nodiscard]] Lines breaches(const Trail& past, const States& now) const;
  [[nodiscard]] Lines pending(const States& now) const;

 private:
  std::string backend_;
  Trail acknowledged_;
  Trail watch_;
  std::set<std::string> doomed_;
  Lines breaches_;
};

}  // namespace keelson::badday
