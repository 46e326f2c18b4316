keelson_test(planner_test LABEL rollout
  SOURCES planner_property_test.cpp planner_test.cpp world.cpp
  LIBRARIES keelson::rollout_plan)
# Thousands of simulated rollouts spend their time here.
set_source_files_properties(world.cpp PROPERTIES COMPILE_OPTIONS -O2)

keelson_test(deployments_test LABEL rollout
  SOURCES deployments_test.cpp
  LIBRARIES keelson::test_support keelson::capacity_observer)
