#pragma once

#include <map>
#include <set>
#include <string>

namespace keelson::badday {

/// Judges the restarts of pods that change in place. Releases are numbered upward.
class ImageLedger {
 public:
  void released(int release) { latest_ = release; }
  /// `release` is that of the pod's spec.
  void changed(const std::string& pod, int release, int restarts);

  [[nodiscard]] int steps_back() const { return steps_back_; }
  [[nodiscard]] const std::set<std::string>& breaches() const { return breaches_; }

 private:
  struct Life {
    int release = 0;
    int changes = 0;
    int went_back_under = 0;  // The latest release at its last step back.
  };

  int latest_ = 0;
  int steps_back_ = 0;
  std::map<std::string, Life> pods_;
  std::set<std::string> breaches_;
};

}  // namespace keelson::badday
