#include "batch_writer.h"

#include <algorithm>
#include <deque>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include <keelson/core/text.h>

#include "database.h"
#include "encoder.h"
#include "schema.h"
#include "tags.h"

namespace keelson::sync::sql {
namespace {

// PostgreSQL limits the size of an index's entry.
constexpr std::size_t max_key_bytes = 2000;

// A row of `stored_objects`, with its last state.
struct Life {
  const Key* key = nullptr;
  std::int64_t id = 0;  // 0 until it is stored.
  std::int64_t number = 0;
  bool live = false;
  std::string uid;
  std::string version;
  std::optional<std::int64_t> created;
  std::int64_t changed = 0;
  bool row_changed = false;
  std::shared_ptr<const TagsRow> tags;
  Encoded text;

  [[nodiscard]] std::string_view last_version() const {
    return live ? std::string_view() : version;
  }
};

// A row of `stored_changes`.
struct HistoryRow {
  const Life* life;
  ChangeType type;
  std::int64_t time;
  std::string version;
  Encoded text;
  std::shared_ptr<const TagsRow> tags;
  std::shared_ptr<const TagsRow> old_tags;
  std::size_t cost;  // What trimming it frees.
};

bool is_replay(const Change& change, const Life& life) {
  const std::optional<std::int64_t> offered = parse_int(change.version);
  const std::optional<std::int64_t> stored = parse_int(life.version);
  // A removal may carry the version of the last state.
  return offered && stored && (change.removed ? *offered < *stored : *offered <= *stored);
}

Result<> check_identity(const Change& change) {
  if (change.key.name.empty()) return fail(Code::invalid, "it has no name");
  if (change.key.ns.size() + change.key.name.size() > max_key_bytes) {
    return fail(Code::invalid, fmt::format("its name is longer than {} bytes", max_key_bytes));
  }
  if (!is_storable(change.key.ns) || !is_storable(change.key.name) || !is_storable(change.uid) ||
      !is_storable(change.version)) {
    return fail(Code::invalid, "its name, UID or version is not UTF-8 text");
  }
  return {};
}

Failure about_object(const Change& change, const Error& error) {
  return fail(error.during("object " + quote(change.key.text())));
}

class BatchWriter {
 public:
  BatchWriter(Connection& connection, Texts& texts, std::int64_t kind_id, const Batch& batch,
              std::int64_t now)
      : connection_(connection),
        kind_id_(kind_id),
        batch_(batch),
        now_(now),
        encoder_(connection, texts, kind_id) {}

  Result<std::size_t> write() {
    for (const Change& change : batch_.changes) {
      if (const auto valid = check_identity(change); !valid) {
        return about_object(change, valid.error());
      }
      latest_.emplace(&change.key, nullptr);
    }
    if (KEELSON_TRY(is_repeated())) return 0;
    KEELSON_TRY(load());
    std::size_t effective = 0;
    for (const Change& change : batch_.changes) {
      const std::size_t before = history_.size();
      if (const auto taken = take(change); !taken) return about_object(change, taken.error());
      if (history_.size() > before) ++effective;
    }
    KEELSON_TRY(encoder_.flush());
    KEELSON_TRY(tags_.flush(connection_, kind_id_));
    KEELSON_TRY(update_objects());
    KEELSON_TRY(insert_objects());
    KEELSON_TRY(update_kind());
    KEELSON_TRY(append_history());
    return effective;
  }

 private:
  // Where an object changes twice, comparing contents can't tell a second try from news.
  Result<bool> is_repeated() {
    if (latest_.size() == batch_.changes.size()) return false;
    const auto mix = [&](std::string_view part) {
      digest_ = text_hash(part, static_cast<std::uint64_t>(digest_));
    };
    mix(batch_.position.value_or(""));
    mix(batch_.gap);
    for (const Change& change : batch_.changes) {
      mix(fmt::format("{} {} {} {} {}", change.key.text(), change.uid, change.version,
                      change.removed, batch_.ends_list));
      // A version stands for the content, which takes far longer to hash.
      if (change.version.empty() || batch_.listed) mix(change.json);
    }
    return KEELSON_TRY(connection_.number("SELECT last_batch FROM stored_kinds WHERE id = $1",
                                          {kind_id_})) == digest_;
  }

  Result<> load() {
    static const std::string query = fmt::format(
        "SELECT o.id, o.life, o.live, o.uid, o.last_version, o.created, t.time, t.version, "
        "  o.tags_id, g.labels, g.owners, t.excess, {} "
        "FROM stored_objects o LEFT JOIN stored_tags g ON g.id = o.tags_id {} {} "
        "WHERE o.kind_id = $1 AND o.namespace = $2 AND o.name = $3 ORDER BY o.life DESC LIMIT 1",
        StoredText::columns, StoredText::last_change, StoredText::joins);
    loaded_at_ =
        KEELSON_TRY(connection_.number("SELECT position FROM keelson_store", {})).value_or(0);
    Rows rows;
    std::vector<decltype(latest_)::value_type*> entries;
    for (auto& entry : latest_) {
      rows.add({kind_id_, entry.first->ns, entry.first->name});
      entries.push_back(&entry);
    }
    std::vector<StoredText> texts;
    KEELSON_TRY(connection_.run_each(query, rows, [&](std::size_t index, const Row& row) {
      entries[index]->second =
          &lives_.emplace_back(Life{.key = entries[index]->first,
                                    .id = row.number(0),
                                    .number = row.number(1),
                                    .live = row.number(2) != 0,
                                    .uid = row.string(3),
                                    .version = row.string(row.number(2) != 0 ? 7 : 4),
                                    .created = row.optional(5),
                                    .changed = row.number(6),
                                    .tags = std::make_shared<TagsRow>(
                                        TagsRow{row.number(8), {row.string(9), row.string(10)}}),
                                    .text = {.excess = row.number(11)}});
      texts.push_back(StoredText::from(row, 12));
    }));
    for (std::size_t i = 0; i < texts.size(); ++i) {
      lives_[i].text = KEELSON_TRY(encoder_.load(std::move(texts[i]), lives_[i].text.excess));
    }
    return {};
  }

  Result<> take(const Change& change) {
    Life*& life = latest_.at(&change.key);
    if (life != nullptr && !batch_.listed && is_replay(change, *life)) return {};
    const bool live = life != nullptr && life->live;
    const bool same = live && (life->uid == change.uid || (change.removed && change.uid.empty()));
    if (same) return change_life(*life, change);
    if (change.removed) return {};

    Metadata metadata = KEELSON_TRY(read_metadata(change.json));
    if (live) KEELSON_TRY(change_life(*life, {.key = change.key, .removed = true}));
    life = &lives_.emplace_back(Life{.key = &change.key,
                                     .number = life != nullptr ? life->number + 1 : 1,
                                     .live = true,
                                     .uid = change.uid,
                                     .version = change.version,
                                     .created = to_micros(metadata.created),
                                     .changed = life != nullptr ? life->changed : now_,
                                     .tags = tags_.row_for(std::move(metadata.tags)),
                                     .text = KEELSON_TRY(encoder_.first(change.key, change.json))});
    record(*life, ChangeType::added, nullptr, 0);
    ++growth_;
    return {};
  }

  Result<> change_life(Life& life, const Change& change) {
    std::optional<Encoded> text;
    if (!change.removed || !change.json.empty()) {
      text = KEELSON_TRY(encoder_.next(change.key, life.text, change.json));
    }
    if (!text && !change.removed) return {};

    const auto tags_cost = [&] {
      return 2 * (life.tags->tags.labels.size() + life.tags->tags.owners.size());
    };
    std::size_t freed = 0;
    std::shared_ptr<const TagsRow> old_tags;
    if (text) {
      Metadata metadata = KEELSON_TRY(read_metadata(change.json));
      if (metadata.tags != life.tags->tags) {
        freed += tags_cost();
        old_tags = std::exchange(life.tags, tags_.row_for(std::move(metadata.tags)));
      }
      if (text->base != life.text.base) freed += life.text.base->stored_size();
      const std::optional<std::int64_t> created = to_micros(metadata.created);
      if (std::exchange(life.created, created) != created || old_tags) life.row_changed = true;
      life.text = *std::move(text);
    }
    if (!change.removed || !change.version.empty()) life.version = change.version;
    if (change.removed) {
      freed += life.text.base->stored_size() + life.text.delta.size() + tags_cost() + row_cost();
      life.live = false;
      life.row_changed = true;
      --growth_;
    }
    record(life, change.removed ? ChangeType::deleted : ChangeType::modified, old_tags, freed);
    return {};
  }

  // What a row and its index entries take beside the delta, as measured.
  [[nodiscard]] std::size_t row_cost() const {
    return connection_.dialect() == Dialect::sqlite ? 90 : 180;
  }

  void record(Life& life, ChangeType type, std::shared_ptr<const TagsRow> old_tags,
              std::size_t freed) {
    // An object's history stays in order when the clock is set back.
    life.changed = std::max(life.changed, now_);
    history_.push_back({&life, type, life.changed, life.version, life.text, life.tags,
                        std::move(old_tags), freed + life.text.delta.size() + row_cost()});
  }

  Result<> update_objects() {
    Rows rows;
    for (const Life& life : lives_) {
      if (life.id == 0 || !life.row_changed) continue;
      rows.add(
          {life.id, life.tags->id, life.created, std::int64_t{life.live}, life.last_version()});
    }
    return connection_.run_each(
        "UPDATE stored_objects SET tags_id = $2, created = $3, live = $4, last_version = $5 "
        "WHERE id = $1",
        rows, {});
  }

  Result<> insert_objects() {
    Rows rows;
    for (const Life& life : lives_) {
      if (life.id != 0) continue;
      rows.add({kind_id_, life.tags->id, life.created, life.number, std::int64_t{life.live},
                life.key->ns, life.key->name, life.uid, life.last_version()});
    }
    const std::vector<std::int64_t> ids = KEELSON_TRY(connection_.insert_each(
        "INSERT INTO stored_objects (kind_id, tags_id, created, life, live, namespace, name, uid, "
        "  last_version) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        rows));
    auto id = ids.begin();
    for (Life& life : lives_) {
      if (life.id == 0) life.id = *id++;
    }
    return {};
  }

  Result<> update_kind() {
    if (history_.empty() && !batch_.position && !batch_.ends_list && batch_.gap.empty()) return {};
    const std::string position = batch_.position.value_or("");
    if (!is_storable(position)) return fail(Code::invalid, "the position is not UTF-8 text");
    if (!batch_.gap.empty()) {
      // A list that ends at the stored position is a second try.
      KEELSON_TRY(connection_.run(
          "INSERT INTO stored_gaps (kind_id, began, reason) "
          "SELECT id, CASE WHEN current_at < $2 THEN current_at ELSE $2 END - $5, $3 "
          "FROM stored_kinds WHERE id = $1 AND ($4 = '' OR position <> $4) "
          "AND NOT EXISTS (SELECT 1 FROM stored_gaps WHERE kind_id = $1 AND ended IS NULL)",
          {kind_id_, now_, storable(batch_.gap), batch_.ends_list ? position : std::string(),
           to_micros(Time(batch_.gap_lead))}));
    }
    KEELSON_TRY(connection_.run(
        "UPDATE stored_kinds SET objects = objects + $2, last_batch = $3, "
        "position = CASE WHEN $4 = 1 THEN $5 ELSE position END WHERE id = $1",
        {kind_id_, growth_, digest_, std::int64_t{batch_.position.has_value()}, position}));
    if (!batch_.ends_list) return {};
    KEELSON_TRY(
        connection_.run("UPDATE stored_gaps SET ended = $2 WHERE kind_id = $1 AND ended IS NULL",
                        {kind_id_, now_}));
    KEELSON_TRY(connection_.run(
        "UPDATE stored_kinds SET listed = $2, current_at = coalesce(current_at, $2) WHERE id = $1",
        {kind_id_, now_}));
    // Nothing from before a list is replayed. And after etcd is restored from a backup, versions
    // start again below those of deleted objects.
    return connection_.run(
        "UPDATE stored_objects SET last_version = '' WHERE kind_id = $1 AND last_version <> ''",
        {kind_id_});
  }

  // The counter's row stays locked until the commit, so positions become visible in their order.
  // This comes last, since it is the one step that writers can't take side by side.
  Result<> append_history() {
    if (history_.empty()) return {};
    const auto count = static_cast<std::int64_t>(history_.size());
    std::size_t cost = 0;
    for (const HistoryRow& row : history_) cost += row.cost;
    const std::optional<std::int64_t> last = KEELSON_TRY(connection_.number(
        "UPDATE keelson_store SET position = position + $1, history_bytes = history_bytes + $2 "
        "RETURNING position",
        {count, static_cast<std::int64_t>(cost)}));
    std::int64_t position = last.value_or(0) - count;
    if (position != loaded_at_) KEELSON_TRY(check_undisturbed());
    Rows rows;
    for (const HistoryRow& row : history_) {
      rows.add({++position, row.life->id, row.time, row.text.base->id, row.tags->id,
                row.old_tags ? std::optional(row.old_tags->id) : std::nullopt,
                static_cast<std::int64_t>(row.cost), row.text.excess,
                static_cast<std::int64_t>(row.type), std::int64_t{batch_.listed}, row.version,
                row.text.delta});
    }
    return connection_.run_each(
        "INSERT INTO stored_changes (position, object_id, time, base_id, tags_id, old_tags_id, "
        "  cost, excess, type, listed, version, delta) "
        "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)",
        rows, {});
  }

  // An earlier try, whose connection was lost, can still commit. For new objects, the unique index
  // notices that.
  Result<> check_undisturbed() {
    std::unordered_set<std::int64_t> ours;
    for (const HistoryRow& row : history_) ours.insert(row.life->id);
    bool disturbed = false;
    KEELSON_TRY(
        connection_.run("SELECT object_id FROM stored_changes WHERE position > $1", {loaded_at_},
                        [&](const Row& row) { disturbed |= ours.contains(row.number(0)); }));
    if (!disturbed) return {};
    return fail(Code::unavailable, "another transaction changed the same objects: try again");
  }

  struct ByKey {
    bool operator()(const Key* a, const Key* b) const { return *a < *b; }
  };

  Connection& connection_;
  std::int64_t kind_id_;
  const Batch& batch_;
  std::int64_t now_;
  Encoder encoder_;
  TagsWriter tags_;
  std::deque<Life> lives_;
  std::map<const Key*, Life*, ByKey> latest_;
  std::vector<HistoryRow> history_;
  std::int64_t loaded_at_ = 0;  // The store's position then.
  std::int64_t growth_ = 0;
  std::int64_t digest_ = 0;
};

}  // namespace

Result<> check_change(const Change& change) {
  KEELSON_TRY(check_identity(change));
  if (!change.removed || !change.json.empty()) KEELSON_TRY(read_metadata(change.json));
  return {};
}

Result<std::size_t> write_batch(Connection& connection, Texts& texts, std::int64_t kind_id,
                                const Batch& batch, std::int64_t now) {
  return BatchWriter(connection, texts, kind_id, batch, now).write();
}

}  // namespace keelson::sync::sql
