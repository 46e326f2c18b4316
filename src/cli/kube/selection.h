#pragma once

#include <string>
#include <vector>

#include "../backend_flags.h"
#include "model.h"

namespace keelson::cli {

/// Reads `KIND[,KIND...] [NAME...]` or `KIND/NAME...`. Outside Kubernetes a name may hold slashes.
[[nodiscard]] Result<std::vector<Selection::Reference>> parse_references(
    const std::vector<std::string>& words, bool slashes_in_names = false);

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
  BackendFlags backend;

  void declare(Subcommand& command);
  /// Checks that they fit together, and reads the files.
  [[nodiscard]] Result<Selection> selection(const Context& context) const;
};

}  // namespace keelson::cli
