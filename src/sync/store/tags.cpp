#include "tags.h"

#include <set>
#include <tuple>

#include <keelson/core/text.h>

#include "texts.h"

namespace keelson::sync::sql {
namespace {

std::int64_t tags_hash(const Tags& tags) {
  return text_hash(tags.labels, static_cast<std::uint64_t>(text_hash(tags.owners)));
}

// The entries that some rows have in the two indexes.
struct TagEntries {
  void add(std::int64_t id, const Tags& tags) {
    const Json all_labels = Json::parse(tags.labels).value_or(Json());
    for (const auto& [key, value] : all_labels.members()) {
      labels.emplace(indexed_form(key), indexed_form(value.string_or()), id);
    }
    const Json all_owners = Json::parse(tags.owners).value_or(Json());
    for (const Json& owner : all_owners.items()) {
      const auto part = [&](const char* name) { return indexed_form(owner[name].string_or()); };
      owners.emplace(std::tuple(part("uid"), part("kind"), part("name"), id),
                     owner["controller"].bool_or());
    }
  }

  [[nodiscard]] Rows label_rows() const {
    Rows rows;
    for (const auto& [key, value, id] : labels) rows.add({key, value, id});
    return rows;
  }

  [[nodiscard]] Rows owner_rows() const {
    Rows rows;
    for (const auto& [owner, controller] : owners) {
      const auto& [uid, kind, name, id] = owner;
      rows.add({uid, kind, name, id, std::int64_t{controller}});
    }
    return rows;
  }

  std::set<std::tuple<std::string, std::string, std::int64_t>> labels;
  std::map<std::tuple<std::string, std::string, std::string, std::int64_t>, bool> owners;
};

}  // namespace

// PostgreSQL limits the size of an index's entry. No valid label or owner is this long.
std::string indexed_form(std::string_view text) {
  return std::string(truncate(storable(text), 512));
}

std::shared_ptr<const TagsRow> TagsWriter::row_for(Tags tags) {
  std::shared_ptr<TagsRow>& row = rows_[tags];
  if (!row) row = std::make_shared<TagsRow>(TagsRow{0, std::move(tags)});
  return row;
}

Result<> TagsWriter::flush(Connection& connection, std::int64_t kind_id) {
  std::vector<TagsRow*> wanted;
  wanted.reserve(rows_.size());
  for (const auto& [tags, row] : rows_) wanted.push_back(row.get());
  const auto parameters = [&] {
    Rows rows;
    for (const TagsRow* row : wanted) {
      rows.add({kind_id, tags_hash(row->tags), row->tags.labels, row->tags.owners});
    }
    return rows;
  };
  KEELSON_TRY(connection.run_each(
      "SELECT id FROM stored_tags "
      "WHERE kind_id = $1 AND hash = $2 AND labels = $3 AND owners = $4 LIMIT 1",
      parameters(), [&](std::size_t index, const Row& row) { wanted[index]->id = row.number(0); }));
  std::erase_if(wanted, [](const TagsRow* row) { return row->id != 0; });

  const std::vector<std::int64_t> ids = KEELSON_TRY(connection.insert_each(
      "INSERT INTO stored_tags (kind_id, hash, labels, owners) VALUES ($1, $2, $3, $4)",
      parameters()));
  TagEntries entries;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    wanted[i]->id = ids[i];
    entries.add(ids[i], wanted[i]->tags);
  }
  KEELSON_TRY(
      connection.run_each("INSERT INTO stored_labels (key, value, tags_id) VALUES ($1, $2, $3)",
                          entries.label_rows(), {}));
  return connection.run_each(
      "INSERT INTO stored_owners (uid, kind, name, tags_id, controller) "
      "VALUES ($1, $2, $3, $4, $5)",
      entries.owner_rows(), {});
}

Result<> drop_unused_tags(Connection& connection, std::span<const std::int64_t> ids) {
  Rows rows;
  for (const std::int64_t id : ids) rows.add({id});
  TagEntries entries;
  KEELSON_TRY(
      connection.run_each("DELETE FROM stored_tags WHERE id = $1 "
                          "AND NOT EXISTS (SELECT 1 FROM stored_objects WHERE tags_id = $1) "
                          "AND NOT EXISTS (SELECT 1 FROM stored_changes WHERE old_tags_id = $1) "
                          "RETURNING labels, owners",
                          rows, [&](std::size_t index, const Row& row) {
                            entries.add(ids[index], {row.string(0), row.string(1)});
                          }));
  KEELSON_TRY(connection.run_each(
      "DELETE FROM stored_labels WHERE key = $1 AND value = $2 AND tags_id = $3",
      entries.label_rows(), {}));
  return connection.run_each(
      "DELETE FROM stored_owners "
      "WHERE uid = $1 AND kind = $2 AND name = $3 AND tags_id = $4 AND controller = $5",
      entries.owner_rows(), {});
}

}  // namespace keelson::sync::sql
