#pragma once

#include <keelson/core/key.h>

#include "texts.h"

namespace keelson::sync::sql {

/// What the states of one object are told against, for a stretch of its life.
struct Base {
  std::int64_t id = 0;               ///< 0 until it is stored.
  std::shared_ptr<WholeText> whole;  ///< Its parent, or its own text. Null if it is damaged.
  std::string delta;                 ///< Against the parent. Empty if it has none.

  [[nodiscard]] std::size_t stored_size() const {
    return delta.empty() && whole ? whole->text.size() : delta.size();
  }
};

/// One state of an object.
struct Encoded {
  std::shared_ptr<Base> base;
  std::string delta;
  std::int64_t excess = 0;  ///< Bytes that large deltas against this base have taken so far.
};

/// Chooses how the texts of one transaction and one kind are stored.
class Encoder {
 public:
  Encoder(Connection& connection, Texts& texts, std::int64_t kind_id)
      : connection_(connection), texts_(texts), kind_id_(kind_id) {}

  Result<Encoded> load(StoredText stored, std::int64_t excess);
  /// The first state of an object.
  Result<Encoded> first(const Key& key, std::string_view json);
  /// A later one, or nothing if it is the same as `last`.
  Result<std::optional<Encoded>> next(const Key& key, const Encoded& last, std::string_view json);
  /// Stores the new bases, which gives them their IDs.
  Result<> flush();

 private:
  Result<std::optional<Encoded>> borrow(const Key& key, std::shared_ptr<WholeText> own,
                                        std::string_view json, std::size_t limit);
  Result<std::shared_ptr<WholeText>> neighbour(const Key& key);
  Encoded start(std::shared_ptr<WholeText> whole, std::string delta, std::size_t size);
  Encoded start_whole(std::string_view json);

  Connection& connection_;
  Texts& texts_;
  std::int64_t kind_id_;
  std::vector<std::shared_ptr<WholeText>> recent_;  // The last one used is first.
  std::vector<std::shared_ptr<Base>> new_bases_;
  std::string base_buffer_;
  std::string text_buffer_;
};

}  // namespace keelson::sync::sql
