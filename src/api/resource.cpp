#include <algorithm>
#include <cassert>
#include <vector>

#include <keelson/api/resource.h>

#include "types.h"

namespace keelson {
namespace {

Resource resource_of(const detail::KindType& type) {
  const std::size_t slash = type.api_version.find('/');
  const bool core = slash == std::string_view::npos;
  return {.group = std::string(core ? "" : type.api_version.substr(0, slash)),
          .version = std::string(core ? type.api_version : type.api_version.substr(slash + 1)),
          .kind = std::string(type.kind),
          .plural = std::string(type.plural),
          .namespaced = type.namespaced};
}

struct Resources {
  std::vector<Resource> by_kind;  // In the order of kind_types().
  std::vector<Resource> served;
};

// Never destroyed, since threads may outlive main().
const Resources& all_resources() {
  static const Resources* const resources = [] {
    auto* made = new Resources;
    for (const detail::KindType& type : detail::kind_types()) {
      made->by_kind.push_back(resource_of(type));
      if (!type.plural.empty()) made->served.push_back(made->by_kind.back());
    }
    return made;
  }();
  return *resources;
}

const Resource& resource_for(const detail::KindType& type) {
  return all_resources().by_kind[static_cast<std::size_t>(&type - detail::kind_types().data())];
}

}  // namespace

const detail::KindType* detail::find_kind_type(std::string_view api_version,
                                               std::string_view kind) {
  for (const KindType& type : std::ranges::equal_range(kind_types(), kind, {}, &KindType::kind)) {
    if (type.api_version == api_version) return &type;
  }
  return nullptr;
}

const Resource& detail::kind_resource(std::string_view api_version, std::string_view kind) {
  const KindType* type = find_kind_type(api_version, kind);
  assert(type != nullptr);
  return resource_for(*type);
}

std::span<const Resource> builtin_resources() { return all_resources().served; }

const Resource* find_builtin_resource(std::string_view api_version, std::string_view kind) {
  const detail::KindType* type = detail::find_kind_type(api_version, kind);
  return type != nullptr && !type->plural.empty() ? &resource_for(*type) : nullptr;
}

}  // namespace keelson
