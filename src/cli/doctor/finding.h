#pragma once

#include <string>
#include <vector>

namespace keelson::cli::doctor {

enum class Verdict { ok, skipped, warning, failed };

struct Finding {
  Verdict verdict = Verdict::ok;
  std::string check;
  std::string message;  ///< May quote the server: make it `printable`.
  std::string fix;      ///< For each warning and failure.
};

using Findings = std::vector<Finding>;

/// `a, b, c and 4 more`
[[nodiscard]] inline std::string some_of(const std::vector<std::string>& all,
                                         std::size_t most = 3) {
  std::string text;
  for (std::size_t index = 0; index < all.size() && index < most; ++index) {
    text.append(index == 0 ? "" : ", ").append(all[index]);
  }
  return all.size() <= most ? text : text + " and " + std::to_string(all.size() - most) + " more";
}

}  // namespace keelson::cli::doctor
