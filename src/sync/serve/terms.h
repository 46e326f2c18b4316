#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <keelson/sync/query.h>

// The small languages in which a search is written.
namespace keelson::sync::serve {

using Words = std::vector<std::string>;

/// `a=b`, `a==b`, `a!=b`, `a~=b`, `a in (b,c)`, `a notin (b,c)`, `a` or `!a`.
struct Term {
  std::string subject;
  FieldTerm::Operator op = FieldTerm::Operator::exists;
  Words values;
};

[[nodiscard]] Result<Term> parse_term(std::string_view text);

inline constexpr std::size_t max_field_terms = 32;

/// Adds what kubectl's `--field-selector` takes, for any path and with the operators of `Term`.
[[nodiscard]] Result<> add_field_selector(Filter& filter, std::string_view selector);

/// RFC 3339, `2024-05-06 07:08:09` or `2024-05-06` in UTC, Unix seconds or milliseconds, or a time
/// ago such as `90m` or `2d`.
[[nodiscard]] Result<Time> parse_moment(std::string_view text, Time now);

/// The trimmed words between commas, without empty ones.
[[nodiscard]] Words comma_separated(std::string_view text);

[[nodiscard]] std::string joined(const Words& words, std::string_view separator);

[[nodiscard]] bool has_word(const Words& words, std::string_view word);

/// For where an empty list is meant, which a filter would take for no condition at all.
void match_nothing(Filter& filter);

/// Leaves in one of the filter's lists only what is also in `allowed`.
void intersect(Filter& filter, Words Filter::* list, const Words& allowed);

}  // namespace keelson::sync::serve
