#include "candidates.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <keelson/client/contexts.h>
#include <keelson/core/text.h>

namespace keelson::cli {
namespace {
namespace completing {

bool takes_value(const Flag& flag) {
  return !std::holds_alternative<bool*>(flag.target) && flag.implied.empty();
}

bool is_list(const Target& target) {
  return std::holds_alternative<std::vector<std::string>*>(target);
}

bool speaks_of_a_file(std::string_view help) {
  return std::ranges::any_of(split(help, ' '), [](std::string_view word) {
    return word == "file" || word == "file," || word == "file.";
  });
}

/// What the finished words of a line say.
struct Position {
  const Subcommand* command = nullptr;
  std::vector<Flag> flags;    ///< The command's, and the global ones.
  std::size_t arguments = 0;  ///< How many the command has been given.
  std::string awaiting;       ///< The flag whose value comes next.
  bool past_flags = false;    ///< After `--`.
  std::string kubeconfig;

  void enter(const Subcommand& entered, const std::vector<Flag>& globals) {
    command = &entered;
    flags = entered.flags;
    flags.insert(flags.end(), globals.begin(), globals.end());
  }

  [[nodiscard]] const Flag* flag(std::string_view name) const {
    const auto found = std::ranges::find_if(flags, [&](const Flag& each) {
      return std::ranges::count(split(each.names, ','), name) > 0;
    });
    return found == flags.end() ? nullptr : &*found;
  }
};

Position read_position(const Subcommand& root, const std::vector<Flag>& globals,
                       std::span<const std::string> words) {
  constexpr std::string_view kubeconfig_is = "--kubeconfig=";
  Position at;
  at.enter(root, globals);
  for (const std::string& word : words) {
    const std::vector<Subcommand>& children = at.command->subcommands;
    const auto child = std::ranges::find(children, word, &Subcommand::name);
    if (!at.awaiting.empty()) {
      if (at.awaiting == "--kubeconfig") at.kubeconfig = word;
      at.awaiting.clear();
    } else if (!at.past_flags && word.size() > 1 && word.starts_with('-')) {
      at.past_flags = word == "--";
      if (word.starts_with(kubeconfig_is)) at.kubeconfig = word.substr(kubeconfig_is.size());
      if (const Flag* flag = at.flag(word); flag != nullptr && takes_value(*flag)) {
        at.awaiting = word;
      }
    } else if (at.arguments == 0 && child != children.end()) {
      at.enter(*child, globals);
    } else {
      ++at.arguments;
    }
  }
  return at;
}

std::vector<std::string> contexts_in(std::string kubeconfig) {
  // A shell expands a line only once it is entered.
  if (const char* home = std::getenv("HOME"); home != nullptr && kubeconfig.starts_with("~/")) {
    kubeconfig.replace(0, 1, home);
  }
  return context_names({.kubeconfig = std::move(kubeconfig)});
}

Candidates values_of(const Flag& flag, const Position& at, std::string_view value) {
  constexpr std::string_view sqlite = "sqlite:";
  if (value.starts_with(sqlite)) return {Candidates::Sort::files, std::string(sqlite)};
  Candidates found;
  if (is_list(flag.target)) found.kept = value.substr(0, value.rfind(',') + 1);
  if (flag.names == "--dir") {
    found.sort = Candidates::Sort::folders;
  } else if (flag.names.ends_with("-file") || speaks_of_a_file(flag.help)) {
    found.sort = Candidates::Sort::files;
  } else {
    for (std::string& word :
         flag.names == "--context" ? contexts_in(at.kubeconfig) : std::vector(flag.choices)) {
      found.words.push_back({std::move(word)});
    }
  }
  return found;
}

Candidates flag_names(const Position& at) {
  Candidates found;
  for (const Flag& flag : at.flags) {
    for (const std::string_view name : split(flag.names, ',')) {
      found.words.push_back({std::string(name), flag.help});
    }
  }
  found.words.push_back({"--help", "Show this help"});
  return found;
}

Candidates commands_or_argument(const Position& at) {
  Candidates found;
  for (const Subcommand& child : at.command->subcommands) {
    if (at.arguments == 0 && !child.hidden) found.words.push_back({child.name, child.summary});
  }
  const std::vector<Argument>& arguments = at.command->arguments;
  if (found.words.empty() && !arguments.empty() &&
      (at.arguments < arguments.size() || is_list(arguments.back().target)) &&
      speaks_of_a_file(arguments[std::min(at.arguments, arguments.size() - 1)].help)) {
    found.sort = Candidates::Sort::files;
  }
  return found;
}

Candidates all_for(const Position& at, const std::string& word) {
  if (!at.awaiting.empty()) return values_of(*at.flag(at.awaiting), at, word);
  if (at.past_flags || !word.starts_with('-')) return commands_or_argument(at);
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos) return flag_names(at);
  const Flag* flag = at.flag(word.substr(0, equals));
  if (flag == nullptr) return {};
  Candidates found = values_of(*flag, at, word.substr(equals + 1));
  found.kept.insert(0, word, 0, equals + 1);
  return found;
}

}  // namespace completing
}  // namespace

Candidates find_candidates(const Subcommand& root, const std::vector<Flag>& globals,
                           std::span<const std::string> typed) {
  if (typed.empty()) return {};
  const auto at = completing::read_position(root, globals, typed.first(typed.size() - 1));
  Candidates found = completing::all_for(at, typed.back());
  const std::string rest = typed.back().substr(found.kept.size());
  // A context's name is somebody else's text, and goes to a terminal.
  std::erase_if(found.words, [&](const Candidates::Word& word) {
    return !word.text.starts_with(rest) || printable(word.text) != word.text;
  });
  return found;
}

std::string format_candidates(const Candidates& candidates) {
  constexpr std::array sorts{"words", "files", "folders"};
  std::string text = sorts.at(static_cast<std::size_t>(candidates.sort));
  text += "\t" + printable(candidates.kept) + "\n";
  for (const Candidates::Word& word : candidates.words) {
    text += word.text + "\t" + printable(word.description) + "\n";
  }
  return text;
}

}  // namespace keelson::cli
