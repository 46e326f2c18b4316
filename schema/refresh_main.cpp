// keelson-schema: rewrites the table of types for a new release of Kubernetes.

#include <algorithm>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <keelson/core/file.h>
#include <keelson/core/json.h>

#include "derive.h"

namespace keelson::schema {
namespace {

constexpr const char* refresh_usage =
    R"(Usage: keelson-schema extract PROGRAM DESCRIPTOR_SET
         Writes the protobuf descriptors that a Kubernetes program embeds.
       keelson-schema refresh TABLE DESCRIPTOR_SET OPENAPI_JSON...
         Writes the table, from a FileDescriptorSet and a server's /openapi/v3 documents.
)";

void save(const std::string& path, const std::string& content) {
  const auto written = write_file(path, content, 0644);
  if (!written) throw std::runtime_error(written.error().text());
}

void refresh(const std::string& table_path, const std::string& set_path,
             const std::vector<std::string>& openapi_paths) {
  const Descriptors descriptors = read_descriptor_set(read_file(set_path).value());
  const bool knows_pointers = std::ranges::any_of(descriptors, [](const auto& entry) {
    return std::ranges::any_of(entry.second.fields, &ProtoField::by_value);
  });
  if (!knows_pointers) {
    std::cerr << "warning: the descriptors carry no gogoproto.nullable options, so every scalar "
                 "becomes optional and its zero stays in JSON; `extract` gives ones that do\n";
  }
  std::vector<Json> openapi;
  for (const std::string& path : openapi_paths) {
    auto document = Json::parse(read_text_file(path).value());
    if (!document) throw std::runtime_error(document.error().during("read " + path).text());
    openapi.push_back(std::move(*document));
  }
  std::ostringstream text;
  write_table(derive_table(descriptors, openapi), text);
  save(table_path, text.str());
}

int run_refresh(const std::vector<std::string>& args) {
  if (args.size() == 3 && args[0] == "extract") {
    const std::string program = read_file(args[1], std::size_t{1} << 30).value();
    save(args[2], extract_descriptor_set(program));
  } else if (args.size() >= 4 && args[0] == "refresh") {
    refresh(args[1], args[2], {args.begin() + 3, args.end()});
  } else {
    std::cerr << refresh_usage;
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace keelson::schema

int main(int argc, char** argv) {
  try {
    return keelson::schema::run_refresh({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "keelson-schema: " << error.what() << '\n';
    return 1;
  }
}
