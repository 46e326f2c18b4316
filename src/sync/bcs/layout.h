#pragma once

#include <keelson/api/resource.h>
#include <keelson/core/key.h>

#include "bcs/endpoint.h"

namespace keelson::sync::bcs {

/// The type of our own notes: `writer`, `recheck`, and one for each kind.
inline constexpr const char* notes_type = "KeelsonSync";

/// Where BCS storage keeps one kind of one cluster. `row` is a key as the storage has it.
class Layout {
 public:
  Layout(std::string env, std::string cluster, Resource resource);

  [[nodiscard]] const Resource& resource() const { return resource_; }
  [[nodiscard]] const std::string& type() const { return type_; }
  /// Whether other kinds have rows of this type too.
  [[nodiscard]] bool shares_type() const { return type_ == "application"; }
  /// Whether each row has a copy under `/watch`, which can't be listed.
  [[nodiscard]] bool has_watch_copy() const { return exported_; }

  [[nodiscard]] std::string collection_path() const;
  [[nodiscard]] std::string row_path(const Key& row) const;
  [[nodiscard]] std::string watch_path(const Key& row) const;

  /// What is sent of an object: all of it or, of a derived one, the record.
  [[nodiscard]] const Json& payload(const Json& object) const;

  // The calls are in such an order that the next scan finds work that was cut short.

  [[nodiscard]] std::vector<Call> put(const Key& row, const Json& object) const;
  [[nodiscard]] std::vector<Call> remove(const Key& row) const;

 private:
  [[nodiscard]] std::string prefix() const { return "/bcsstorage/v1/" + env_; }

  std::string env_;
  std::string cluster_;
  Resource resource_;
  bool derived_;
  bool exported_;
  std::string type_;
};

}  // namespace keelson::sync::bcs
