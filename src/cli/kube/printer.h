#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../terminal.h"
#include "model.h"

namespace keelson::cli {

struct PrintOptions {
  std::string format = "table";  ///< Or `wide`, `json`, `yaml` or `name`.
  bool no_headers = false;
  bool show_labels = false;
  bool show_managed_fields = false;
  bool show_changes = false;
  bool show_namespace = false;
  bool show_kind = false;
  bool as_list = true;  ///< Else each object is a document of its own.

  [[nodiscard]] bool tabular() const { return format == "table" || format == "wide"; }
};

/// Prints objects as kubectl does. JSON and YAML are written as they come, so a list of any length
/// takes little memory. Each call fails if the output can't be written.
class Printer {
 public:
  Printer(const Terminal& out, PrintOptions options) : out_(out), options_(std::move(options)) {}

  [[nodiscard]] Result<> print(Item item);
  /// Writes the rows that were held back to be aligned. Later ones carry on the same table.
  [[nodiscard]] Result<> flush();
  /// Also ends a list.
  [[nodiscard]] Result<> finish();

  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  Result<> print_row(const Item& item);
  Result<> print_document(const Json& document);

  Terminal out_;
  PrintOptions options_;
  std::size_t count_ = 0;
  Resource table_of_;
  std::vector<std::vector<std::string>> rows_;
  std::vector<std::size_t> widths_;
};

/// `pod` or `deployment.apps`.
[[nodiscard]] std::string qualified_kind(const Resource& resource);

/// `printable`, but for newlines and tabs.
[[nodiscard]] std::string printable_lines(std::string_view text);

/// Whether a person sees it directly, be the terminal ever so dumb.
[[nodiscard]] bool is_screen(const Terminal& out);

/// Fails if the output can't be written, so that a stream ends.
[[nodiscard]] Result<> write_checked(const Terminal& out, std::string_view text);

}  // namespace keelson::cli
