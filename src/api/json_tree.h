#pragma once

#include <memory>
#include <string_view>

#include <simdjson.h>

namespace keelson::detail {

/// A parsed JSON text. Its elements last as long as it does.
///
/// A parser keeps buffers of several times its largest input. So trees borrow from a few that the
/// process shares: with one for each thread, memory would creep up until every thread had met a
/// large object.
class JsonTree {
 public:
  explicit JsonTree(std::string_view text);
  ~JsonTree();

  JsonTree(const JsonTree&) = delete;
  JsonTree& operator=(const JsonTree&) = delete;

  [[nodiscard]] simdjson::error_code error() const { return error_; }
  /// Only without an error.
  [[nodiscard]] simdjson::dom::element root() const { return root_; }

 private:
  bool borrowed_;
  std::unique_ptr<simdjson::dom::parser> parser_;
  simdjson::dom::element root_;
  simdjson::error_code error_;
};

}  // namespace keelson::detail
