#pragma once

#include <span>
#include <string>
#include <vector>

#include "../command.h"

namespace keelson::cli {

/// What may stand at the cursor.
struct Candidates {
  struct Word {
    std::string text;
    std::string description;
  };
  enum class Sort { words, files, folders };

  Sort sort = Sort::words;
  std::string kept;         ///< The start of the typed word that stays, such as `--output=`.
  std::vector<Word> words;  ///< What may follow that. The shell lists files and folders itself.
};

/// `typed` is the line up to the cursor without the program's name, so it ends with the word to
/// complete, which may be empty. No server is asked.
///
/// A value is a folder if its flag is `--dir`, and a file if its flag's name ends in `-file`, its
/// help has the word "file", or it starts with `sqlite:`.
[[nodiscard]] Candidates find_candidates(const Subcommand& root, const std::vector<Flag>& globals,
                                         std::span<const std::string> typed);

/// For the scripts in this folder: a line `SORT<tab>KEPT`, and then `WORD<tab>DESCRIPTION` lines.
[[nodiscard]] std::string format_candidates(const Candidates& candidates);

}  // namespace keelson::cli
