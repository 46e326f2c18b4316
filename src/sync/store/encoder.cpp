#include "encoder.h"

#include <algorithm>

namespace keelson::sync::sql {
namespace {

// A delta up to this size is as good as it gets, beside the rest of its row.
constexpr std::size_t small_delta = 320;
constexpr std::size_t recent_parents = 3;

// A parent that leaves more than this to tell is a poor one for the object's siblings too.
std::size_t borrowing_limit(std::size_t size) { return std::min(size / 5 + 200, size / 2); }

}  // namespace

Result<Encoded> Encoder::load(StoredText stored, std::int64_t excess) {
  auto base = std::make_shared<Base>();
  base->id = stored.base_id;
  if (stored.body.empty()) return Encoded{std::move(base)};
  if (stored.parent_id) {
    base->whole = KEELSON_TRY(texts_.whole(connection_, *stored.parent_id, stored.parent_hash));
    base->delta = std::move(stored.body);
  } else {
    base->whole = std::make_shared<WholeText>();
    base->whole->id = stored.base_id;
    base->whole->text = std::move(stored.body);
  }
  return Encoded{std::move(base), std::move(stored.delta), excess};
}

Result<Encoded> Encoder::first(const Key& key, std::string_view json) {
  auto borrowed = KEELSON_TRY(borrow(key, nullptr, json, json.size()));
  return borrowed ? *std::move(borrowed) : start_whole(json);
}

Result<std::optional<Encoded>> Encoder::next(const Key& key, const Encoded& last,
                                             std::string_view json) {
  const Base& base = *last.base;
  const bool has_parent = !base.delta.empty();
  if (!base.whole || (has_parent && !apply_delta(base.whole->text, base.delta, base_buffer_))) {
    return KEELSON_TRY(first(key, json));
  }
  const std::string_view base_text = has_parent ? base_buffer_ : base.whole->text;
  if (!apply_delta(base_text, last.delta, text_buffer_)) return KEELSON_TRY(first(key, json));
  if (text_buffer_ == json) return std::nullopt;

  Encoded next{last.base, {}, last.excess};
  if (!make_delta(base_text, nullptr, json, json.size(), next.delta)) {
    return KEELSON_TRY(first(key, json));
  }
  if (next.delta.size() <= small_delta) return next;

  // The object has drifted from its base. A new one is due once the drift has cost as much.
  const std::size_t spent = static_cast<std::size_t>(last.excess) + next.delta.size();
  if (spent >= base.delta.size()) {
    auto borrowed = KEELSON_TRY(borrow(key, has_parent ? base.whole : nullptr, json, spent));
    if (borrowed) return borrowed;
  }
  if (spent >= json.size()) return start_whole(json);
  next.excess = static_cast<std::int64_t>(spent);
  return next;
}

Result<std::optional<Encoded>> Encoder::borrow(const Key& key, std::shared_ptr<WholeText> own,
                                               std::string_view json, std::size_t limit) {
  if (json.size() <= small_delta) return std::nullopt;
  limit = std::min(limit, borrowing_limit(json.size()));
  std::vector<const WholeText*> tried{nullptr};
  const auto fits = [&](const std::shared_ptr<WholeText>& parent) {
    if (std::ranges::find(tried, parent.get()) != tried.end()) return false;
    tried.push_back(parent.get());
    return make_delta(parent->text, &parent->index(), json, limit, text_buffer_);
  };
  std::shared_ptr<WholeText> parent = std::move(own);
  if (!fits(parent)) {
    const auto found = std::ranges::find_if(recent_, fits);
    parent = found != recent_.end() ? *found : KEELSON_TRY(neighbour(key));
    if (found == recent_.end() && !fits(parent)) return std::nullopt;
  }
  return start(std::move(parent), text_buffer_, json.size());
}

// Siblings have names that sort together.
Result<std::shared_ptr<WholeText>> Encoder::neighbour(const Key& key) {
  static const std::string query =
      "SELECT p.id, p.hash FROM (SELECT id FROM stored_objects "
      "  WHERE kind_id = $1 AND (namespace, name) < ($2, $3) "
      "  ORDER BY namespace DESC, name DESC LIMIT 1) o " +
      std::string(StoredText::last_change) +
      " LEFT JOIN stored_bases b ON b.id = t.base_id"
      " LEFT JOIN stored_bases p ON p.id = coalesce(b.parent_id, b.id)";
  std::optional<std::pair<std::int64_t, std::int64_t>> found;
  KEELSON_TRY(connection_.run(query, {kind_id_, key.ns, key.name}, [&](const Row& row) {
    found.emplace(row.number(0), row.number(1));
  }));
  if (!found) return nullptr;
  return texts_.whole(connection_, found->first, found->second);
}

Encoded Encoder::start(std::shared_ptr<WholeText> whole, std::string delta, std::size_t size) {
  std::erase(recent_, whole);
  recent_.insert(recent_.begin(), whole);
  recent_.resize(std::min(recent_.size(), recent_parents));
  new_bases_.push_back(std::make_shared<Base>(Base{0, std::move(whole), std::move(delta)}));
  return {new_bases_.back(), identity_delta(size)};
}

Encoded Encoder::start_whole(std::string_view json) {
  auto whole = std::make_shared<WholeText>();
  whole->text = json;
  return start(std::move(whole), {}, json.size());
}

Result<> Encoder::flush() {
  const auto children = std::ranges::stable_partition(
      new_bases_, [](const std::shared_ptr<Base>& base) { return base->delta.empty(); });
  const std::span parents(new_bases_.begin(), children.begin());

  Rows rows;
  for (const auto& base : parents) {
    rows.add({text_hash(base->whole->text), base->whole->text});
  }
  std::vector<std::int64_t> ids = KEELSON_TRY(
      connection_.insert_each("INSERT INTO stored_bases (hash, body) VALUES ($1, $2)", rows));
  for (std::size_t i = 0; i < ids.size(); ++i) parents[i]->id = parents[i]->whole->id = ids[i];

  rows = {};
  for (const auto& base : children) rows.add({base->whole->id, base->delta});
  ids = KEELSON_TRY(
      connection_.insert_each("INSERT INTO stored_bases (parent_id, body) VALUES ($1, $2)", rows));
  for (std::size_t i = 0; i < ids.size(); ++i) new_bases_[parents.size() + i]->id = ids[i];
  new_bases_.clear();
  return {};
}

}  // namespace keelson::sync::sql
