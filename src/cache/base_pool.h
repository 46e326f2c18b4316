#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "delta.h"

namespace keelson::detail {

/// A whole copy that deltas refer to. It lasts as long as any of them.
using Base = std::shared_ptr<const std::string>;

/// Chooses what each new string is stored against. It keeps no base alive. Not thread-safe.
///
/// Strings come in families, such as the pods of one owner. A family borrows the bases of others
/// until its deltas have cost as much as a base of its own would, so that an app of two replicas
/// doesn't pay for a whole copy and one of fifty does.
class BasePool {
 public:
  /// What the same object was stored as before, if it was.
  struct Previous {
    Base base;
    std::size_t delta_size = 0;
  };

  /// Appends a delta for `bytes` to `out`, and returns its base.
  Base pack(std::string_view bytes, std::uint64_t family_id, const Previous& previous,
            std::string& out);

 private:
  struct Family {
    std::weak_ptr<const std::string> base;
    std::size_t spent = 0;     // On deltas, since that base was made.
    std::size_t patience = 1;  // How many whole copies' worth it spends before making another.
  };

  struct Indexed {
    std::weak_ptr<const std::string> base;
    BaseIndex index;
  };

  BaseIndex& index_of(const Base& base);
  Family& family(std::uint64_t id);
  void mark_recent(const Base& base);

  std::unordered_map<std::uint64_t, Family> families_;
  std::array<std::weak_ptr<const std::string>, 3> recent_;
  std::array<Indexed, 4> indexes_;  // The most recently used first.
  std::size_t usual_ = 0;  // What a delta against a stranger's base has lately taken, in 256ths.
  std::string best_;
  std::string trial_;
};

}  // namespace keelson::detail
