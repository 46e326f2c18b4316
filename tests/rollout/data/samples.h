#pragma once

#include <string_view>

#include "rollout/data/check_plan.h"
#include "support/must.h"

namespace keelson::rollout {

inline Json sample_plan(std::string_view type = "AdvanceLv7Health", int port = 8080) {
  Json plan = test::must(Json::parse(R"({
      "replicas": 3, "signature": "model-41", "customInfo": "/models/41",
      "healthCheckerConfig": {"lv7Config": {"path": "/target"}},
      "template": {"spec": {"containers": [
          {"name": "main", "image": "index:1",
           "ports": [{"name": "http", "containerPort": 9090}]}]}}})"));
  plan["healthCheckerConfig"]["type"] = type;
  plan["healthCheckerConfig"]["lv7Config"]["port"] = port;
  return plan;
}

inline std::shared_ptr<const CheckPlan> check_plan_for(const Json& plan) {
  return test::must(CheckPlan::of(plan, plan, {{"ns", "set"}, "east", "v1"}));
}

}  // namespace keelson::rollout
