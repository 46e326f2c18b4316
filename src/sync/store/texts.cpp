#include "texts.h"

#include <utility>

#include <keelson/core/hash.h>

namespace keelson::sync::sql {

const TextIndex& WholeText::index() const {
  std::call_once(indexed_, [&] { index_.emplace(text); });
  return *index_;
}

StoredText StoredText::from(const Row& row, int first) {
  return {row.number(first), row.optional(first + 1), row.number(first + 2), row.string(first + 3),
          row.string(first + 4)};
}

std::int64_t text_hash(std::string_view text, std::uint64_t seed) {
  return static_cast<std::int64_t>(hash64(text, seed));
}

Result<std::shared_ptr<WholeText>> Texts::whole(Connection& connection, std::int64_t id,
                                                std::int64_t hash) {
  const std::pair key(id, hash);
  std::shared_ptr<WholeText> found;
  {
    const std::lock_guard lock(mutex_);
    if (const auto young = young_.find(key); young != young_.end()) return young->second;
    if (const auto old = old_.find(key); old != old_.end()) found = old->second;
  }
  if (!found) {
    found = std::make_shared<WholeText>();
    found->id = id;
    KEELSON_TRY(connection.run("SELECT body FROM stored_bases WHERE id = $1", {id},
                               [&](const Row& row) { found->text = row.text(0); }));
    if (text_hash(found->text) != hash) return nullptr;
  }
  constexpr std::size_t generation_bytes = std::size_t{2} << 20;
  const std::lock_guard lock(mutex_);
  if (young_bytes_ > generation_bytes) {
    old_ = std::exchange(young_, {});
    young_bytes_ = 0;
  }
  young_bytes_ += found->text.size();
  return young_[key] = std::move(found);
}

Result<bool> Texts::rebuild(Connection& connection, const StoredText& stored, std::string& text) {
  if (!stored.parent_id) return apply_delta(stored.body, stored.delta, text);
  const auto parent = KEELSON_TRY(whole(connection, *stored.parent_id, stored.parent_hash));
  std::string base;
  return parent && apply_delta(parent->text, stored.body, base) &&
         apply_delta(base, stored.delta, text);
}

void Texts::forget() {
  const std::lock_guard lock(mutex_);
  young_.clear();
  old_.clear();
  young_bytes_ = 0;
}

}  // namespace keelson::sync::sql
