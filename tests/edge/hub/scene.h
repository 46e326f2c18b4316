#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "support/cluster.h"

namespace keelson::test::hub {

/// A namespace, the name of a node that no other test uses, and short ways to edit objects.
struct Scene : ClusterTest {
  static const Resource& resource(std::string_view kind) {
    return *std::ranges::find(builtin_resources(), kind, &Resource::kind);
  }

  static Object create(const Json& object) {
    return must(client().api(resource(object["kind"].string_or())).create(object));
  }

  void patch(std::string_view kind, const std::string& name, std::string_view change,
             const std::string& subresource = {}) const {
    must(client()
             .api(resource(kind), ns())
             .patch(name, Patch::merge(must(Json::parse(change))), {.subresource = subresource}));
  }

  void remove(std::string_view kind, const std::string& name) const {
    must(client().api(resource(kind), ns()).remove(name, {.grace_seconds = 0}));
  }

  /// Null if it isn't there.
  [[nodiscard]] Json get(std::string_view kind, const std::string& name,
                         const std::optional<std::string>& in = {}) const {
    const Result<Object> found = client().api(resource(kind), in.value_or(ns())).get(name);
    return failed_with(found, Code::not_found) ? Json() : must(must(found).json());
  }

  const std::string node = "node-of-" + ns();
};

}  // namespace keelson::test::hub
