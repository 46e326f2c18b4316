keelson_test(planner_test LABEL rollout
  SOURCES planner_property_test.cpp planner_test.cpp world.cpp
  LIBRARIES keelson::rollout_plan)
# Thousands of simulated rollouts spend their time here.
set_source_files_properties(world.cpp PROPERTIES COMPILE_OPTIONS -O2)

keelson_test(deployments_test LABEL rollout
  SOURCES deployments_test.cpp
  LIBRARIES keelson::test_support keelson::capacity_observer)

keelson_test(rollout_parts_test LABEL rollout
  SOURCES formats_test.cpp overlay_test.cpp restart_test.cpp
  LIBRARIES keelson::rollout)

keelson_test(rollout_test LABEL rollout TIMEOUT 1200
  SOURCES
    commands_test.cpp
    crash_test.cpp
    fixture.cpp
    in_place_test.cpp
    resources_test.cpp
    rolling_test.cpp
  LIBRARIES keelson::rollout keelson::test_support keelson::capacity_observer)
add_dependencies(rollout_test keelson)
