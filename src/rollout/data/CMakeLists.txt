target_sources(keelson_rollout PRIVATE
  check_plan.cpp
  check_plans.cpp
  diagnosis.cpp
  payloads.cpp
  prober.cpp)
