#pragma once

#include <string>
#include <string_view>

#include <keelson/runtime/conditions.h>

#include "etcd/fixture/stage.h"

/// What the operator's scenarios read from a stage, whose cluster is called `a`.
namespace keelson::test::etcd_fixture {

/// healing_test.cpp loads it.
inline constexpr const char* job_image = "example.com/keelson:test";

inline Json condition_of(const Stage& stage, std::string_view type) {
  return find_condition(stage.status("a"), type);
}

inline Json member_id(const Stage& stage, std::size_t ordinal) {
  return stage.status("a").get("members")[ordinal]["hexID"];
}

inline Json claim_of(const Stage& stage, int ordinal) {
  return stage.get("persistentvolumeclaims", "etcd-data-a-etcd-" + std::to_string(ordinal));
}

inline Json uid_of(const Json& object) { return object["metadata"]["uid"]; }

inline Json pod_uids(const Stage& stage) {
  Json uids;
  for (const Json& pod : stage.pods("a")) uids.push_back(uid_of(pod));
  return uids;
}

inline void await_event(const Stage& stage, const std::string& text) {
  stage.await("the event " + text, [&] { return stage.events().find(text) != std::string::npos; });
}

inline void await_condition(const Stage& stage, std::string_view type, const std::string& text) {
  stage.await(std::string(type) + " to say " + text,
              [&] { return condition_of(stage, type).dump().find(text) != std::string::npos; });
}

}  // namespace keelson::test::etcd_fixture
