#pragma once

#include <string>
#include <string_view>

/// How names and types of the API are spelt in generated C++.
namespace keelson::schema {

/// A keyword or a common macro.
bool is_reserved_word(const std::string& name);

/// What a typed handle inherits or declares already.
bool is_handle_member(const std::string& name);

/// `podIPs` is `pod_ips`, and `namespace` is `ns`. Any text gives an identifier.
std::string accessor_name(const std::string& json_name);

/// `has` and `template_` give `has_template`.
std::string prefixed(const std::string& prefix, const std::string& accessor);

/// `pod-template` is `PodTemplate`.
std::string type_name(const std::string& json_name);

std::string string_literal(std::string_view text);

std::string replace_dots(const std::string& name, const std::string& with);

/// `core.v1` is in `keelson/api/core/v1.h`.
std::string header_path(const std::string& package, const std::string& suffix = {});

struct ScalarTypes {
  std::string view;    ///< What an accessor returns, as `namespace keelson` sees it.
  std::string setter;  ///< What a setter takes.
};

/// For a scalar of the table, such as `int32`.
const ScalarTypes& scalar_types(const std::string& scalar);

}  // namespace keelson::schema
