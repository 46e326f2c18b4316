#include "selection.h"

#include <algorithm>

#include <keelson/core/selector.h>
#include <keelson/core/text.h>

#include "session.h"

namespace keelson::cli {

Result<std::vector<Selection::Reference>> parse_references(const std::vector<std::string>& words,
                                                           bool slashes_in_names) {
  std::vector<Selection::Reference> references;
  const auto add = [&](std::string_view kind, std::string_view name) {
    Selection::Reference reference{std::string(kind), std::string(name)};
    if (std::ranges::count(references, reference) == 0) references.push_back(std::move(reference));
  };
  // An unset shell variable must not turn one object into all of them.
  if (std::ranges::count(words, "") > 0) return usage_error("a kind or a name is empty");
  if (words.empty()) return references;

  const auto has_slash = [](const std::string& word) {
    return word.find('/') != std::string::npos;
  };
  if (slashes_in_names ? has_slash(words[0]) : std::ranges::any_of(words, has_slash)) {
    for (const std::string& word : words) {
      auto parts = split(word, '/');
      if (slashes_in_names && parts.size() > 2) {
        parts = {parts[0], std::string_view(word).substr(parts[0].size() + 1)};
      }
      if (parts.size() != 2 || parts[0].empty() || parts[1].empty()) {
        return usage_error(quote(word) + " is not KIND/NAME; if one argument is, all must be");
      }
      add(parts[0], parts[1]);
    }
    return references;
  }
  for (const std::string_view kind : split(words[0], ',')) {
    if (kind.empty()) return usage_error(quote(words[0]) + " has a comma too many");
    if (words.size() == 1) add(kind, {});
    for (std::size_t i = 1; i < words.size(); ++i) add(kind, words[i]);
  }
  return references;
}

void FileFlags::declare(Subcommand& command) {
  command.flags.push_back(
      {"-f,--filename", "A YAML or JSON file, a folder of them, or - for standard input", &paths});
  command.flags.push_back({"-R,--recursive", "Also read the folders within a folder", &recursive});
}

void SelectionFlags::declare(Subcommand& command) {
  command.arguments = {{"OBJECTS", "KIND[,KIND...] [NAME...], or KIND/NAME...", &words, false}};
  files.declare(command);
  command.flags.push_back({"-l,--selector", "A label selector, such as app=web,tier!=db", &labels});
  command.flags.push_back(
      {"--field-selector", "A field selector, such as status.phase=Running", &fields});
  command.flags.push_back({"-A,--all-namespaces", "In every namespace", &all_namespaces});
  backend.declare(command);
}

Result<Selection> SelectionFlags::selection(const Context& context) const {
  Selection selection{.references = KEELSON_TRY(parse_references(words, !backend.is_kubernetes())),
                      .labels = std::string(trim(labels)),
                      .fields = std::string(trim(fields)),
                      .all_namespaces = all_namespaces};
  if (words.empty() && files.paths.empty()) {
    return usage_error("name a kind, such as pods, or a file with -f");
  }
  if (!words.empty() && !files.paths.empty()) {
    return usage_error("give either kinds and names, or -f before each file");
  }
  const bool named = words.empty() || !selection.references[0].name.empty();
  if (named && !(selection.labels.empty() && selection.fields.empty())) {
    return usage_error("a selector goes with a kind, not with names or files");
  }
  if (const auto parsed = Selector::parse(selection.labels); !parsed) {
    return usage_error(parsed.error().text());
  }
  if (words.empty()) {
    selection.manifests =
        KEELSON_TRY(read_manifests(files.paths, files.recursive, file_parser(context, backend)));
  }
  return selection;
}

}  // namespace keelson::cli
