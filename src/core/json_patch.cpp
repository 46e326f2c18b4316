#include <algorithm>

#include <keelson/core/json_patch.h>

namespace keelson {
namespace {

std::string pointer_to(std::string path, std::string_view key) {
  path += '/';
  for (const char c : key) {
    if (c == '~' || c == '/') {
      path += c == '~' ? "~0" : "~1";
    } else {
      path += c;
    }
  }
  return path;
}

class PatchWriter {
 public:
  void compare(const Json& from, const Json& to, const std::string& path) {
    if (from == to) return;
    if (from.is_object() && to.is_object()) {
      compare_members(from, to, path);
    } else if (from.is_array() && to.is_array()) {
      compare_items(from.items(), to.items(), path);
    } else {
      write("replace", path)["value"] = to;
    }
  }

  Json operations = Json::array();

 private:
  Json& write(std::string_view op, const std::string& path) {
    return operations.push_back(Json::object({{"op", op}, {"path", path}}));
  }

  void compare_members(const Json& from, const Json& to, const std::string& path) {
    for (const auto& [key, value] : from.members()) {
      if (!to.contains(key)) write("remove", pointer_to(path, key));
    }
    for (const auto& [key, value] : to.members()) {
      if (from.contains(key)) {
        compare(from[key], value, pointer_to(path, key));
      } else {
        write("add", pointer_to(path, key))["value"] = value;
      }
    }
  }

  void compare_items(const Json::Items& from, const Json::Items& to, const std::string& path) {
    const auto [from_end, to_end] =
        std::mismatch(from.rbegin(), from.rend(), to.rbegin(), to.rend());
    const auto had = static_cast<std::size_t>(from.rend() - from_end);
    const auto has = static_cast<std::size_t>(to.rend() - to_end);
    const auto at = [&](std::size_t index) { return path + '/' + std::to_string(index); };
    for (std::size_t i = 0; i < std::min(had, has); ++i) compare(from[i], to[i], at(i));
    for (std::size_t i = had; i > has; --i) write("remove", at(i - 1));
    for (std::size_t i = had; i < has; ++i) write("add", at(i))["value"] = to[i];
  }
};

}  // namespace

Json diff_json_patch(const Json& from, const Json& to) {
  PatchWriter writer;
  writer.compare(from, to, "");
  return std::move(writer.operations);
}

}  // namespace keelson
