#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <keelson/core/json.h>
#include <keelson/core/process.h>

namespace keelson::test {

/// A tab of headless Chromium that can reach only 127.0.0.1, driven over a pair of pipes. Whatever
/// goes wrong throws.
class Browser {
 public:
  /// Keeps its profile in `folder`.
  explicit Browser(const std::string& folder);
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  /// A method of the DevTools protocol.
  Json call(const std::string& method, const Json& parameters = Json::object());
  Json evaluate(const std::string& expression);

  void open(const std::string& url);
  void press(const std::string& key);
  void type(const std::string& text);
  /// With the mouse, from one fraction of an element's width to another.
  void drag(const std::string& selector, double from, double to);
  void click(const std::string& selector) { drag(selector, 0.5, 0.5); }

  /// Waits until the texts of the elements, with `|` between, match a regular expression.
  [[nodiscard]] testing::AssertionResult shows(const std::string& selector,
                                               const std::string& pattern);

  std::vector<std::string> requested;  ///< Every URL that the page has asked for.
  std::vector<std::string> faults;     ///< Uncaught exceptions, and breaches of its policy.

 private:
  Json receive();

  int commands_ = -1;
  int replies_ = -1;
  std::optional<Process> process_;
  std::string log_;
  std::string unread_;
  std::string session_;
  int last_id_ = 0;
};

}  // namespace keelson::test
