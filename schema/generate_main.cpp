// keelson-generate: turns the table of types into views. The build runs it.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "generate.h"

namespace {

// Leaves an unchanged file alone, so that what includes it isn't built again.
void update_file(const std::filesystem::path& path, const std::string& text) {
  std::ostringstream old;
  old << std::ifstream(path).rdbuf();
  if (old.str() == text) return;
  std::filesystem::create_directories(path.parent_path());
  if (!(std::ofstream(path) << text << std::flush)) {
    throw std::runtime_error("can't write " + path.string());
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: keelson-generate TABLE FOLDER\n";
    return 2;
  }
  try {
    std::ifstream in(argv[1]);
    if (!in) throw std::runtime_error("can't read it");
    const auto table = keelson::schema::read_table(in);
    const std::filesystem::path folder = argv[2];
    for (const auto& [path, text] : keelson::schema::generate_views(table)) {
      update_file(folder / path, text);
    }
    update_file(folder / "types.cpp", keelson::schema::generate_types(table));
  } catch (const std::exception& error) {
    std::cerr << "keelson-generate: " << argv[1] << ": " << error.what() << '\n';
    return 1;
  }
  return 0;
}
