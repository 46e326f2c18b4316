#pragma once

#include <string>
#include <string_view>

#include <keelson/core/json.h>

// A pattern is the JSON of an object, in which `@NAME@` marks a value that varies.
namespace keelson::bench {

inline constexpr int fleet_namespaces = 20;

struct Identity {
  int number = 0;
  int app = 0;
  int nodes = 1;
};

std::string namespace_name(int number);

/// 64 hex digits that look random, and are the same in every run.
std::string digest(const std::string& seed);

/// The pattern with one object's values.
std::string fill(std::string_view pattern, const Identity& who);

/// The pattern with values that the server accepts, and that `restore_marks` knows again.
std::string fill_with_stand_ins(std::string_view pattern);
std::string restore_marks(std::string text);

/// The pattern of a pod with other containers, variables, arguments, probes, resources, labels and
/// annotations for each `shape`, and with marks for their names and values.
Json reshaped(Json pod, int shape);

/// The pattern of a custom resource whose spec holds the template of `pod`.
Json workload_around(const Json& pod);

}  // namespace keelson::bench
