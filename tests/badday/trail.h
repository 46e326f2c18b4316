#pragma once

#include <map>
#include <string>
#include <vector>

#include "job.h"

namespace keelson::badday {

/// By the object's name.
using States = std::map<std::string, std::string>;

/// The states that objects have been in, in order. A state is any text that the object never has
/// twice, and an empty one means that it isn't there, which is how each starts.
class Trail {
 public:
  /// Does nothing if it is in that state already.
  void note(const std::string& name, const std::string& state);
  /// Notes all of `present`, and that all others whose names start with `prefix` are gone.
  void note_all(const std::string& prefix, const States& present);

  [[nodiscard]] std::string latest(const std::string& name) const;
  /// Those that are there.
  [[nodiscard]] States present() const;
  /// Of all objects together.
  [[nodiscard]] std::size_t changes() const;

  /// For each object, where this trail first leaves `truth`. It may skip states, but not go back to
  /// an earlier one, nor have one that never was. `whose` starts each line.
  [[nodiscard]] Lines departures_from(const Trail& truth, const std::string& whose) const;

 private:
  std::map<std::string, std::vector<std::string>> states_;
};

/// How what `who` has differs from what it should have.
[[nodiscard]] Lines differences(const std::string& who, const States& has,
                                const States& should_have);

inline void append(Lines& to, const Lines& more) { to.insert(to.end(), more.begin(), more.end()); }

}  // namespace keelson::badday
