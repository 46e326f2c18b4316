#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include <keelson/sync/query.h>

#include "texts.h"

// What searches of objects and of history have in common. SQL narrows the rows down through the
// indexes, and labels, owners and fields are then judged here, alike for both databases.
namespace keelson::sync::sql {

/// A page ends once its objects are this large.
inline constexpr std::size_t page_bytes = std::size_t{32} << 20;
/// How many texts are fetched at once.
inline constexpr std::size_t texts_per_fetch = 64;

/// The conditions of a query, and the values that they name.
class Conditions {
 public:
  Conditions() = default;
  Conditions(const Conditions&) = delete;
  Conditions& operator=(const Conditions&) = delete;

  /// The placeholder for a text, which is copied. Numbers are safe to write into the query.
  std::string bind(std::string_view text);
  void add(std::string_view condition);
  /// Does nothing if `texts` is empty.
  void add_one_of(std::string_view column, std::span<const std::string> texts);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::span<const Value> values() const { return values_; }

 private:
  std::string text_ = "1 = 1";
  std::deque<std::string> texts_;
  std::vector<Value> values_;
};

struct SelectedKind {
  std::int64_t id = 0;
  std::string cluster;
  std::string name;
};

/// A filter, applied within one transaction. It borrows the filter.
class Selection {
 public:
  static Result<Selection> of(Connection& connection, const Filter& filter);

  /// By cluster and name.
  [[nodiscard]] const std::vector<SelectedKind>& kinds() const { return kinds_; }
  /// Null if the filter leaves it out.
  [[nodiscard]] const SelectedKind* kind(std::int64_t id) const;
  /// For `IN (...)`.
  [[nodiscard]] std::string kind_ids() const;

  /// Adds what the filter asks of the columns of `stored_objects o`, but for the kind.
  void restrict(Conditions& conditions) const;

  /// If the indexes of labels and owners leave few objects, a condition on `o.id` that admits all
  /// that can match. With `ever`, also those that matched once.
  [[nodiscard]] Result<std::optional<std::string>> shortlist(bool ever) const;

  [[nodiscard]] bool asks_for_tags() const;
  /// Whether the labels and owners of that row of `stored_tags` pass.
  bool tags_pass(std::int64_t id, std::string_view labels, std::string_view owners);

 private:
  Selection(Connection& connection, const Filter& filter)
      : connection_(&connection), filter_(&filter) {}

  [[nodiscard]] bool asks_for_owner() const;

  Connection* connection_;
  const Filter* filter_;
  std::vector<SelectedKind> kinds_;
  std::unordered_map<std::int64_t, std::size_t> kind_places_;
  std::unordered_map<std::int64_t, bool> verdicts_;
};

/// The text for each of `rows`, from the row `t` of `stored_changes` that `choice` picks, or "" if
/// it picks none. `choice` is what follows WHERE.
Result<std::vector<std::string>> fetch_texts(Connection& connection, Texts& texts,
                                             std::string_view choice, const Rows& rows);

Result<> check_going(const std::stop_token& stop);

}  // namespace keelson::sync::sql
