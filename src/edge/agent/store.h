#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

namespace keelson::edge::agent {

/// Sets a record or, without a value, removes it.
struct StoreWrite {
  std::string key;
  std::optional<std::string> value;
};

/// Whether a commit is on the disk when it returns. Either way it is whole or absent after a power
/// cut, and never lost while a later one is kept.
enum class Durability { at_once, eventually };

/// Named records. For one thread at a time. Damage is `Code::malformed`.
class Store {
 public:
  using Visit = std::function<Result<>(std::string_view key, std::string_view value)>;

  virtual ~Store() = default;

  /// Every record whose key starts with `prefix`, in order. An error from `visit` ends it.
  [[nodiscard]] virtual Result<> scan(const std::string& prefix, const Visit& visit) = 0;
  /// For a record that should be there: a missing one is damage.
  [[nodiscard]] virtual Result<std::string> get(const std::string& key) = 0;
  /// All of them, or none.
  [[nodiscard]] virtual Result<> commit(std::span<const StoreWrite> writes,
                                        Durability durability) = 0;
};

/// For simulated nodes.
[[nodiscard]] std::shared_ptr<Store> memory_store();

/// Opens or creates a SQLite file, which no other process can then open. Every value is encrypted
/// under `secret`. Another secret than the file's, or a newer format, is `Code::invalid`.
[[nodiscard]] Result<std::shared_ptr<Store>> open_sqlite_store(const std::string& path,
                                                               std::string_view secret);

/// Renames a damaged store, which nobody has open, to `PATH.damaged`, in place of an earlier one.
[[nodiscard]] Result<> set_store_aside(const std::string& path);

}  // namespace keelson::edge::agent
