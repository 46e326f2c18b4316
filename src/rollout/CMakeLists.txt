# The planner links nothing: it is arithmetic on plain values.
keelson_library(rollout_plan
  SOURCES
    plan/budget.cpp
    plan/course.cpp
    plan/lineage.cpp
    plan/planner.cpp
    plan/shard_planner.cpp
    plan/tally.cpp)
