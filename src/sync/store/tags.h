#pragma once

#include <map>

#include "connection.h"
#include "object_json.h"

namespace keelson::sync::sql {

/// A row of `stored_tags`.
struct TagsRow {
  std::int64_t id = 0;  ///< 0 until it is stored.
  Tags tags;
};

/// Finds or makes the rows for the tags of one transaction and one kind. Two transactions may each
/// make a row for the same tags, which does no harm.
class TagsWriter {
 public:
  std::shared_ptr<const TagsRow> row_for(Tags tags);
  /// Gives the rows their IDs, and indexes the labels and owners of new ones.
  Result<> flush(Connection& connection, std::int64_t kind_id);

 private:
  std::map<Tags, std::shared_ptr<TagsRow>> rows_;
};

/// Deletes those of these rows that neither an object nor its history needs.
Result<> drop_unused_tags(Connection& connection, std::span<const std::int64_t> ids);

/// A text as the indexes of labels and owners hold it.
std::string indexed_form(std::string_view text);

}  // namespace keelson::sync::sql
