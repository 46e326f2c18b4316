#include "retention.h"

#include <algorithm>
#include <map>
#include <set>

#include "catalog.h"
#include "schema.h"
#include "tags.h"

// History is trimmed from its oldest position on. Each object keeps the last of its trimmed changes
// unless that deleted it, because that is its state for as long as no later change says otherwise.
namespace keelson::sync::sql {
namespace {

constexpr std::int64_t trim_step = 2000;

struct Trimmed {
  std::int64_t position;
  std::int64_t time;
  std::int64_t base_id;
  bool deleted;
};

struct TrimPlan {
  Head head;                                // As it will be.
  std::map<std::int64_t, Trimmed> objects;  // With the last trimmed change of each.
  std::int64_t changes = 0;
};

Result<TrimPlan> plan_trim(Connection& connection, const Retention& retention, Time now,
                           std::int64_t most) {
  TrimPlan plan{KEELSON_TRY(read_head(connection))};
  Head& head = plan.head;
  const std::int64_t oldest =
      retention.age ? to_micros(now) - *retention.age / std::chrono::microseconds(1) : INT64_MIN;
  bool within = false;
  KEELSON_TRY(connection.run(
      "SELECT position, object_id, time, base_id, type, cost FROM stored_changes "
      "WHERE position > $1 ORDER BY position LIMIT $2",
      {head.trimmed, most}, [&](const Row& row) {
        const Trimmed change{row.number(0), row.number(2), row.number(3),
                             ChangeType{row.number(4)} == ChangeType::deleted};
        within =
            within || (change.time >= oldest && head.bytes <= retention.bytes.value_or(INT64_MAX));
        if (within) return;
        plan.objects.insert_or_assign(row.number(1), change);
        ++plan.changes;
        head.trimmed = change.position;
        head.from = std::max(head.from.value_or(change.time), change.time);
        head.bytes -= row.number(5);
      }));
  return plan;
}

template <class Ids>
Rows id_rows(const Ids& ids) {
  Rows rows;
  for (const std::int64_t id : ids) rows.add({id});
  return rows;
}

// A whole base outlives its object for as long as it is the parent of another.
Result<> release_bases(Connection& connection, const std::set<std::int64_t>& ids) {
  std::set<std::int64_t> parents;
  KEELSON_TRY(connection.run_each(
      "DELETE FROM stored_bases WHERE id = $1 AND parent_id IS NOT NULL RETURNING parent_id",
      id_rows(ids), [&](std::size_t, const Row& row) { parents.insert(row.number(0)); }));
  KEELSON_TRY(connection.run_each(
      "UPDATE stored_bases SET owned = 0 WHERE id = $1 RETURNING id", id_rows(ids),
      [&](std::size_t, const Row& row) { parents.insert(row.number(0)); }));
  return connection.run_each(
      "DELETE FROM stored_bases WHERE id = $1 AND owned = 0 "
      "AND NOT EXISTS (SELECT 1 FROM stored_bases WHERE parent_id = $1)",
      id_rows(parents), {});
}

Result<> carry_out(Connection& connection, const TrimPlan& plan) {
  Rows superseded;
  std::vector<std::int64_t> gone;
  std::vector<std::int64_t> kept;
  for (const auto& [id, last] : plan.objects) {
    superseded.add({id, last.time, last.deleted ? last.position + 1 : last.position});
    last.deleted ? gone.push_back(id) : kept.push_back(last.position);
  }
  std::set<std::int64_t> bases;
  std::set<std::int64_t> tags;
  KEELSON_TRY(connection.run_each(
      "DELETE FROM stored_changes WHERE object_id = $1 AND time <= $2 AND position < $3 "
      "RETURNING object_id, base_id, tags_id",
      superseded, [&](std::size_t, const Row& row) {
        const Trimmed& last = plan.objects.at(row.number(0));
        if (last.deleted || row.number(1) != last.base_id) bases.insert(row.number(1));
        tags.insert(row.number(2));
      }));
  KEELSON_TRY(
      connection.run_each("UPDATE stored_changes SET old_tags_id = NULL WHERE position = $1 AND "
                          "old_tags_id IS NOT NULL",
                          id_rows(kept), {}));
  KEELSON_TRY(connection.run_each("DELETE FROM stored_objects WHERE id = $1", id_rows(gone), {}));
  KEELSON_TRY(release_bases(connection, bases));
  KEELSON_TRY(drop_unused_tags(connection, std::vector(tags.begin(), tags.end())));
  KEELSON_TRY(connection.run("DELETE FROM stored_gaps WHERE ended < $1", {plan.head.from}));
  return connection.run(
      "UPDATE keelson_store SET trimmed = $1, history_from = $2, history_bytes = $3",
      {plan.head.trimmed, plan.head.from, plan.head.bytes});
}

}  // namespace

Result<bool> trim_history(Database& database, const Retention& retention, Time now) {
  // Mostly there is nothing to do, and finding that out holds up no writer.
  std::int64_t changes = 0;
  KEELSON_TRY(database.read("trim", [&](Connection& connection) -> Result<> {
    changes = KEELSON_TRY(plan_trim(connection, retention, now, 1)).changes;
    return {};
  }));
  if (changes == 0) return false;
  // A shorter step needs less room.
  for (std::int64_t step = trim_step;; step /= 10) {
    const Result<> trimmed = database.write("trim", [&](Connection& connection) -> Result<> {
      KEELSON_TRY(lock_store(connection));
      const TrimPlan plan = KEELSON_TRY(plan_trim(connection, retention, now, step));
      changes = plan.changes;
      return carry_out(connection, plan);
    });
    if (trimmed) return changes == step;
    if (trimmed.error().reason != disk_full || step < 10) return fail(trimmed.error());
  }
}

Result<> delete_kind(Connection& connection, std::int64_t kind_id) {
  for (const std::string_view statement : {
           "UPDATE keelson_store SET history_bytes = history_bytes - ("
           "  SELECT coalesce(sum(c.cost), 0) FROM stored_objects o "
           "  JOIN stored_changes c ON c.object_id = o.id "
           "  WHERE o.kind_id = $1 AND c.position > keelson_store.trimmed)",
           // Only through their users can bases be found by an index.
           "DELETE FROM stored_bases WHERE id IN ("
           "  WITH used AS (SELECT DISTINCT c.base_id AS id FROM stored_objects o "
           "    JOIN stored_changes c ON c.object_id = o.id WHERE o.kind_id = $1) "
           "  SELECT id FROM used "
           "  UNION SELECT b.parent_id FROM used JOIN stored_bases b ON b.id = used.id)",
           "DELETE FROM stored_changes "
           "WHERE object_id IN (SELECT id FROM stored_objects WHERE kind_id = $1)",
           "DELETE FROM stored_objects WHERE kind_id = $1",
           "DELETE FROM stored_gaps WHERE kind_id = $1",
           "DELETE FROM stored_kinds WHERE id = $1",
       }) {
    KEELSON_TRY(connection.run(statement, {kind_id}));
  }
  std::vector<std::int64_t> tags;
  KEELSON_TRY(connection.run("SELECT id FROM stored_tags WHERE kind_id = $1", {kind_id},
                             [&](const Row& row) { tags.push_back(row.number(0)); }));
  for (std::span<const std::int64_t> rest = tags; !rest.empty();) {
    const std::size_t count = std::min<std::size_t>(rest.size(), trim_step);
    KEELSON_TRY(drop_unused_tags(connection, rest.first(count)));
    rest = rest.subspan(count);
  }
  return {};
}

}  // namespace keelson::sync::sql
