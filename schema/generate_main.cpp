// keelson-generate: turns the table of types, or a user's CRDs, into views and builders. The build
// runs it.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "crd.h"
#include "generate.h"

namespace keelson::schema {
namespace {

// Leaves an unchanged file alone, so that what includes it isn't built again.
void update_file(const std::filesystem::path& path, const std::string& text) {
  if (std::filesystem::is_regular_file(path)) {
    std::ostringstream old;
    old << std::ifstream(path).rdbuf();
    if (old.str() == text) return;
  }
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path());
  if (!(std::ofstream(path) << text << std::flush)) {
    throw std::runtime_error("can't write " + path.string());
  }
}

void generate_built_in(const std::string& table_path, const std::filesystem::path& folder) {
  std::ifstream in(table_path);
  if (!in) throw std::runtime_error("can't read " + table_path);
  const Table table = read_table(in);
  for (const auto& [path, text] : generate_views(table)) update_file(folder / path, text);
  for (const auto& [path, text] : generate_builders(table)) update_file(folder / path, text);
  update_file(folder / "types.cpp", generate_types(table));
}

void generate_custom(const std::string& ns, const std::string& header,
                     const std::vector<std::string>& manifests) {
  std::vector<CustomKind> kinds;
  for (const std::string& path : manifests) {
    const std::vector<CustomKind> more = read_crds(path).value();
    kinds.insert(kinds.end(), more.begin(), more.end());
  }
  update_file(header, generate_crd_header(kinds, ns).value());
}

}  // namespace
}  // namespace keelson::schema

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const bool custom = !words.empty() && words[0] == "crd";
  if (custom ? words.size() < 4 : words.size() != 2) {
    std::cerr << "Usage: keelson-generate crd NAMESPACE HEADER MANIFEST...\n"
                 "       keelson-generate TABLE FOLDER\n";
    return 2;
  }
  try {
    if (custom) {
      keelson::schema::generate_custom(words[1], words[2], {words.begin() + 3, words.end()});
    } else {
      keelson::schema::generate_built_in(words[0], words[1]);
    }
  } catch (const std::exception& error) {
    std::cerr << "keelson-generate: " << error.what() << '\n';
    return 1;
  }
  return 0;
}
