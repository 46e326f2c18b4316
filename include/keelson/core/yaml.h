#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/result.h>

namespace keelson {

/// Input past any of these is refused with `Code::limit_exceeded`.
struct YamlLimits {
  std::size_t bytes = std::size_t{64} << 20;
  std::size_t depth = Json::max_depth;
  /// What aliases may add to one input, in bytes of text plus 64 for each value.
  std::size_t alias_bytes = std::size_t{32} << 20;
};

/// The documents of a YAML or JSON file, read as kubectl reads them: YAML 1.1 scalars (`0644` is
/// 420, `yes` is true), anchors and `<<`, JSON values one after another, and any encoding that
/// `decode_text` takes. Empty documents are left out. Errors name the line and never repeat a
/// value, which may be a secret.
[[nodiscard]] Result<std::vector<Json>> parse_yaml(std::string_view bytes,
                                                   const YamlLimits& limits = {});

/// The only document, or null if there is none.
[[nodiscard]] Result<Json> parse_yaml_document(std::string_view bytes,
                                               const YamlLimits& limits = {});

/// The objects of a manifest, with each list replaced by its items. Every one has an `apiVersion`
/// and a `kind`.
[[nodiscard]] Result<std::vector<Json>> parse_manifest(std::string_view bytes,
                                                       const YamlLimits& limits = {});

/// One document in kubectl's layout, which `parse_yaml` reads back as the same value.
[[nodiscard]] std::string to_yaml(const Json& value);

}  // namespace keelson
