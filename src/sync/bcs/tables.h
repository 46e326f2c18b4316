#pragma once

#include <functional>
#include <string>
#include <utility>

#include <keelson/sync/store.h>

#include "bcs/layout.h"

namespace keelson::sync::bcs {

/// Reads the rows of BCS storage, and keeps our own notes among them. Thread-safe.
class Tables {
 public:
  Tables(Endpoint endpoint, std::string env)
      : endpoint_(std::move(endpoint)), env_(std::move(env)) {}

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] const std::string& env() const { return env_; }

  [[nodiscard]] Result<> each_row(const Layout& layout,
                                  const std::function<Result<>(Key, const Json&)>& visit) const;
  /// Null if there is no such row.
  [[nodiscard]] Result<Json> data_at(const std::string& path) const;

  [[nodiscard]] Layout notes_of(const std::string& cluster) const;
  /// Null if there is none. One of a later format is an error.
  [[nodiscard]] Result<Json> note(const std::string& cluster, const std::string& name) const;
  [[nodiscard]] Result<> put_note(const std::string& cluster, const std::string& name,
                                  Json data) const;
  [[nodiscard]] Result<> put_holder(const std::string& cluster, const Holder& who) const;
  [[nodiscard]] Result<> put_position(const std::string& cluster, const Resource& resource,
                                      const std::string& position) const;

 private:
  Endpoint endpoint_;
  std::string env_;
};

}  // namespace keelson::sync::bcs
