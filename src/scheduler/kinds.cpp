#include <keelson/core/text.h>
#include <keelson/scheduler/adapter.h>
#include <keelson/scheduler/manifest.h>

namespace keelson::scheduler {

std::optional<Kind> find_kind(std::string_view name) {
  const std::string lower = to_lower(name);
  if (lower == "config" || lower == "configs") return Kind::config;
  for (const KindInfo& known : kinds) {
    std::string_view bare = lower;
    if (known.api_version != "v1" && bare.ends_with(".apps")) bare.remove_suffix(5);
    if (bare == known.plural || bare == known.short_name || bare == to_lower(known.name)) {
      return known.kind;
    }
  }
  return std::nullopt;
}

Result<Kind> kind_of(const Json& manifest) {
  const std::string_view name = manifest["kind"].string_or();
  const std::string_view version = manifest["apiVersion"].string_or();
  std::string all;
  for (const KindInfo& known : kinds) {
    all.append(all.empty() ? "" : ", ").append(known.name);
    if (known.name != name) continue;
    if (version == known.api_version || version == native_api_version) return known.kind;
    return fail(Code::invalid, "the apiVersion of a " + std::string(name) + " is " +
                                   std::string(known.api_version) + ", not " + quote(version));
  }
  return fail(Error{.code = Code::invalid,
                    .message = "the kind " + quote(name) + " is not one of " + all,
                    .reason = std::string(reason_unsupported)});
}

Key key_of(const Json& manifest) {
  const Json& metadata = manifest["metadata"];
  return {std::string(metadata["namespace"].string_or()),
          std::string(metadata["name"].string_or())};
}

std::string_view to_string(Change change) {
  constexpr std::array words{"ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"};
  return words.at(static_cast<std::size_t>(change));
}

std::string_view to_string(Outcome outcome) {
  constexpr std::array words{"created", "configured", "unchanged"};
  return words.at(static_cast<std::size_t>(outcome));
}

}  // namespace keelson::scheduler
