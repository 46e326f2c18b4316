#pragma once

#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <keelson/core/yaml.h>
#include <keelson/scheduler/scheduler.h>

#include "support/must.h"

namespace keelson::scheduler {

using namespace std::chrono_literals;
using test::must;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

inline Json yaml(std::string_view text) { return must(parse_yaml_document(text)); }

template <class T>
std::string said(const Result<T>& result) {
  return result ? "no error" : result.error().text();
}

template <class T>
bool is_unsupported(const Result<T>& result) {
  return !result && result.error().reason == reason_unsupported;
}

inline Container shell(const std::string& script, const std::string& name = "main") {
  return {.name = name,
          .image = "keelson.test/busybox:1",
          .command = {"/bin/busybox", "sh", "-c", script}};
}

inline PodSpec pod_running(const std::string& script) {
  return {.containers = {shell(script)}, .termination_grace = 0s};
}

inline Workload workload_running(const std::string& name,
                                 const std::string& script = "sleep 9999") {
  return {.metadata = {.name = name, .labels = {{"app", name}}},
          .selector = {{"app", name}},
          .pod_template = {.labels = {{"app", name}}, .spec = pod_running(script)}};
}

inline Config config_named(const std::string& name, StringMap labels = {},
                           const std::string& value = "1") {
  return {.metadata = {.name = name, .labels = std::move(labels)}, .data = {{"value", value}}};
}

template <class T>
std::vector<std::string> names_in(const Page<T>& page) {
  std::vector<std::string> names;
  names.reserve(page.items.size());
  for (const T& item : page.items) names.push_back(item.metadata.name);
  return names;
}

/// Such as `ADDED web`. The patience only ends a test that has failed.
template <class T>
std::string next_of(Watch<T>& watch, T* object = nullptr) {
  const auto event = watch.next({}, 90s);
  if (!event) return watch.ended() ? "ended" : "nothing";
  if (object != nullptr) *object = event->object;
  const std::string& name = event->object.metadata.name;
  return std::string(to_string(event->type)) + (name.empty() ? "" : " " + name);
}

}  // namespace keelson::scheduler
