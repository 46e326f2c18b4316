// Joins the ```cpp blocks of Markdown pages into one source file, so that the build compiles them.
//
// A block is the body of a function that returns Result<>, and sees what prelude.h declares. One
// with a line that starts `int main(` or `TEST` is at namespace scope. A comment on the line before
// the fence changes that:
//
//     <!-- given: const Pod& pod -->    The function has these parameters.
//     <!-- top level -->                The block is at namespace scope.
//     <!-- from: examples/a.cpp -->     It must be a part of that file, which is built elsewhere.
//                                       This works for any language.

#include <iostream>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

namespace keelson {
namespace {

struct Block {
  std::string page;
  std::size_t line = 0;  // Of the fence.
  std::string language;
  std::string note;
  std::vector<std::string> lines;

  [[nodiscard]] std::string where() const { return page + ":" + std::to_string(line); }
};

Result<std::vector<Block>> blocks_of(const std::string& page) {
  const std::string text = KEELSON_TRY(read_text_file(page));
  const std::vector<std::string_view> lines = split(text, '\n');
  std::vector<Block> blocks;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (!trim(lines[i]).starts_with("```")) continue;
    Block block{page, i + 1, std::string(trim(lines[i]).substr(3))};
    const std::string_view before = i > 0 ? trim(lines[i - 1]) : "";
    if (before.starts_with("<!-- ") && before.ends_with(" -->")) {
      block.note = before.substr(5, before.size() - 9);
    }
    while (++i < lines.size() && trim(lines[i]) != "```") block.lines.emplace_back(lines[i]);
    if (i == lines.size()) return fail(Code::invalid, block.where() + ": the block never ends");
    blocks.push_back(std::move(block));
  }
  return blocks;
}

// An excerpt may have lost the same indentation on each line.
Result<> check_excerpt(const Block& block, const std::string& path) {
  const std::string source = "\n" + KEELSON_TRY(read_text_file(path));
  for (std::string indent; indent.size() <= 8; indent += ' ') {
    std::string excerpt = "\n";
    for (const std::string& line : block.lines)
      excerpt += (line.empty() ? "" : indent) + line + '\n';
    if (source.find(excerpt) != std::string::npos) return {};
  }
  return fail(Code::invalid, block.where() + ": the block is no longer a part of " + path);
}

Result<> add_block(const Block& block, std::string& includes, std::string& code) {
  if (block.note.starts_with("from: ")) return check_excerpt(block, block.note.substr(6));
  if (block.language == "c++") return fail(Code::invalid, block.where() + ": write ```cpp");
  if (block.language != "cpp") return {};
  bool top_level = block.note == "top level";
  const bool given = block.note.starts_with("given: ");
  if (!block.note.empty() && !top_level && !given) {
    return fail(Code::invalid, block.where() + ": expected `given:`, `from:` or `top level`");
  }
  std::string body = "#line " + std::to_string(block.line + 1) + " \"" + block.page + "\"\n";
  for (const std::string& line : block.lines) {
    top_level = top_level || line.starts_with("int main(") || line.starts_with("TEST");
    const bool include = line.starts_with("#include");
    (include ? includes : body) += line;
    if (include) includes += '\n';
    body += '\n';
  }
  if (!top_level) {
    body = "Result<> block(" + (given ? block.note.substr(7) : "") + ") {\n" + body +
           "return {};\n}\n";
  }
  code += "namespace docs::block_" + std::to_string(code.size()) + " {\n" + body + "}\n";
  return {};
}

Result<> extract(const std::string& source, const std::vector<std::string>& pages) {
  std::string includes = "#include \"docs/prelude.h\"\n";
  std::string code;
  for (const std::string& page : pages) {
    const std::vector<Block> blocks = KEELSON_TRY(blocks_of(page));
    for (const Block& block : blocks) KEELSON_TRY(add_block(block, includes, code));
  }
  if (code.empty()) return fail(Code::invalid, "the pages have no C++");
  return write_file(source, includes + code, 0644);
}

}  // namespace
}  // namespace keelson

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "Usage: extract-code SOURCE PAGE...\n";
    return 2;
  }
  const auto outcome = keelson::extract(argv[1], {argv + 2, argv + argc});
  if (!outcome) std::cerr << outcome.error().text() << '\n';
  return outcome ? 0 : 1;
}
