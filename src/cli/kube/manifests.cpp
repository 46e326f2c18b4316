#include "manifests.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>

#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

namespace keelson::cli {
namespace {

namespace fs = std::filesystem;

Result<> collect_files(const fs::path& folder, bool recursive, std::vector<std::string>& files) {
  std::error_code error;
  std::vector<fs::path> entries;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    if (!at->path().filename().string().starts_with('.')) entries.push_back(at->path());
  }
  if (error)
    return fail(Code::invalid, "read " + printable(folder.string()) + ": " + error.message());
  std::ranges::sort(entries);
  for (const fs::path& entry : entries) {
    const std::string extension = to_lower(entry.extension().string());
    if (fs::is_directory(entry, error)) {
      // A link could lead in a circle.
      if (recursive && !fs::is_symlink(entry, error))
        KEELSON_TRY(collect_files(entry, true, files));
    } else if (extension == ".yaml" || extension == ".yml" || extension == ".json") {
      files.push_back(entry.string());
    }
  }
  return {};
}

// Not through /dev/stdin, which can't be opened if it is a socket. The parser enforces the limit.
Result<std::string> read_standard_input() {
  std::string content;
  std::array<char, 16384> buffer{};
  while (content.size() <= default_file_limit) {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), stdin);
    content.append(buffer.data(), count);
    if (count < buffer.size()) break;
  }
  if (std::ferror(stdin) != 0) return fail(Code::invalid, "can't read standard input");
  return content;
}

}  // namespace

Result<std::vector<Json>> read_manifests(const std::vector<std::string>& paths, bool recursive,
                                         const ParseFile& parse) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (path.starts_with("http://") || path.starts_with("https://")) {
      return fail(Code::invalid, "-f takes no URL; download the file, or pipe it to -f -");
    }
    std::error_code ignored;  // Reading it as a file will say what is wrong.
    if (path != "-" && fs::is_directory(path, ignored)) {
      KEELSON_TRY(collect_files(path, recursive, files));
    } else {
      files.push_back(path);
    }
  }
  if (files.empty()) {
    return fail(Code::invalid, "no .yaml, .yml or .json file in " + quote(paths.at(0)) +
                                   (recursive ? "" : "; -R also reads the folders within it"));
  }
  const auto name_of = [](const std::string& file) {
    return file == "-" ? std::string("standard input") : printable(file);
  };
  std::vector<Json> objects;
  for (const std::string& file : files) {
    const std::string bytes = KEELSON_TRY(file == "-" ? read_standard_input() : read_file(file));
    auto found = parse ? parse(bytes) : parse_manifest(bytes);
    if (!found) return fail(found.error().during("read " + name_of(file)));
    for (Json& object : *found) objects.push_back(std::move(object));
  }
  if (objects.empty()) {
    return fail(Code::invalid,
                "no objects in " + (files.size() == 1 ? name_of(files[0]) : "the files"));
  }
  return objects;
}

}  // namespace keelson::cli
