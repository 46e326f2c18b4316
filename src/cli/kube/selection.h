#pragma once

#include <string>
#include <vector>

#include "../command.h"
#include "model.h"

namespace keelson::cli {

/// Reads `KIND[,KIND...] [NAME...]` or `KIND/NAME...`.
[[nodiscard]] Result<std::vector<Selection::Reference>> parse_references(
    const std::vector<std::string>& words);

struct FileFlags {
  std::vector<std::string> paths;
  bool recursive = false;

  void declare(Subcommand& command);
};

/// The arguments and flags that say which objects a command is about.
struct SelectionFlags {
  std::vector<std::string> words;
  FileFlags files;
  std::string labels;
  std::string fields;
  bool all_namespaces = false;

  void declare(Subcommand& command);
  /// Checks that they fit together, and reads the files.
  [[nodiscard]] Result<Selection> selection() const;
};

}  // namespace keelson::cli
