#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/result.h>

namespace keelson {

/// A label selector: requirements that must all hold. The default one matches everything.
class Selector {
 public:
  /// `a=b` is `in` with one value, and `a!=b` is `not_in`.
  enum class Operator { in, not_in, exists, does_not_exist, greater_than, less_than };

  struct Requirement {
    std::string key;
    Operator op = Operator::exists;
    std::vector<std::string> values;  ///< Sorted, each once.

    /// `value` is the object's label of that key, if it has one.
    [[nodiscard]] bool matches(std::optional<std::string_view> value) const;
    friend bool operator==(const Requirement&, const Requirement&) = default;
  };

  static constexpr std::size_t max_bytes = std::size_t{64} << 10;

  /// Reads what `kubectl -l` takes: `app=web,tier in (a,b),!legacy`.
  [[nodiscard]] static Result<Selector> parse(std::string_view text);
  /// Reads a LabelSelector: `matchLabels` and `matchExpressions`. Null is an error, because kinds
  /// disagree on whether an absent selector means everything or nothing.
  [[nodiscard]] static Result<Selector> from_json(const Json& label_selector);
  /// Requires each label of an object such as `{"app": "web"}`.
  [[nodiscard]] static Result<Selector> from_labels(const Json& labels);

  /// `label(key)` gives a label's value, if there is one. Allocates nothing.
  template <std::invocable<std::string_view> Lookup>
  [[nodiscard]] bool matches(const Lookup& label) const {
    for (const Requirement& requirement : requirements_) {
      if (!requirement.matches(label(std::string_view(requirement.key)))) return false;
    }
    return true;
  }
  /// `labels` is an object such as `metadata.labels`, or null.
  [[nodiscard]] bool matches(const Json& labels) const;

  [[nodiscard]] bool empty() const { return requirements_.empty(); }
  /// Sorted by key.
  [[nodiscard]] std::span<const Requirement> requirements() const { return requirements_; }
  /// The form that `parse` and the API server read.
  [[nodiscard]] std::string text() const;

  friend bool operator==(const Selector&, const Selector&) = default;

 private:
  [[nodiscard]] static Result<Selector> checked(std::vector<Requirement> requirements);

  std::vector<Requirement> requirements_;
};

/// Whether the API server takes this as the key of a label: `[dns.prefix/]name`.
[[nodiscard]] bool is_label_key(std::string_view text);
[[nodiscard]] bool is_label_value(std::string_view text);

}  // namespace keelson
