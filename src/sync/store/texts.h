#pragma once

#include <map>
#include <mutex>

#include "connection.h"
#include "delta.h"

// An object's text is a delta against its base. The base is a whole text, or a delta against a
// whole one that a similar object brought. So no read takes more than two steps.
namespace keelson::sync::sql {

/// A base that has no parent.
struct WholeText {
  std::int64_t id = 0;  ///< 0 until it is stored.
  std::string text;

  /// Made on first use. Thread-safe.
  [[nodiscard]] const TextIndex& index() const;

 private:
  mutable std::once_flag indexed_;
  mutable std::optional<TextIndex> index_;
};

/// What the database has for one state of an object.
struct StoredText {
  /// Joins a row `o` of `stored_objects` to its last change, `t`.
  static constexpr std::string_view last_change =
      "LEFT JOIN stored_changes t ON t.position = (SELECT position FROM stored_changes "
      "WHERE object_id = o.id ORDER BY time DESC, position DESC LIMIT 1)";
  /// For a query that has a row `t` of `stored_changes`.
  static constexpr std::string_view columns = "t.base_id, b.parent_id, p.hash, b.body, t.delta";
  static constexpr std::string_view joins =
      "LEFT JOIN stored_bases b ON b.id = t.base_id "
      "LEFT JOIN stored_bases p ON p.id = b.parent_id";
  /// Reads `columns`, which start at `first`.
  static StoredText from(const Row& row, int first);

  std::int64_t base_id = 0;
  std::optional<std::int64_t> parent_id;
  std::int64_t parent_hash = 0;
  std::string body;
  std::string delta;
};

std::int64_t text_hash(std::string_view text, std::uint64_t seed = 0);

/// Puts texts together, and keeps a few megabytes of the parents. Thread-safe.
class Texts {
 public:
  /// Null if it is missing, or doesn't have that hash.
  Result<std::shared_ptr<WholeText>> whole(Connection& connection, std::int64_t id,
                                           std::int64_t hash);
  /// False if what is stored is damaged.
  Result<bool> rebuild(Connection& connection, const StoredText& stored, std::string& text);
  void forget();

 private:
  // An ID alone would mislead once a database has been restored from a backup.
  using Generation = std::map<std::pair<std::int64_t, std::int64_t>, std::shared_ptr<WholeText>>;

  std::mutex mutex_;
  Generation young_;
  Generation old_;
  std::size_t young_bytes_ = 0;
};

}  // namespace keelson::sync::sql
