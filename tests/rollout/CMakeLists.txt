keelson_test(planner_test LABEL rollout
  SOURCES planner_property_test.cpp planner_test.cpp world.cpp
  LIBRARIES keelson::rollout_plan)
# Thousands of simulated rollouts spend their time here.
set_source_files_properties(world.cpp PROPERTIES COMPILE_OPTIONS -O2)

keelson_test(deployments_test LABEL rollout TIMEOUT 600
  SOURCES deployments_test.cpp
  LIBRARIES keelson::test_support keelson::capacity_observer)

keelson_test(rollout_parts_test LABEL rollout
  SOURCES change_test.cpp formats_test.cpp overlay_test.cpp restart_test.cpp survey_test.cpp
  LIBRARIES keelson::rollout)
target_include_directories(rollout_parts_test PRIVATE ${PROJECT_SOURCE_DIR}/src/rollout)

add_library(rollout_fixture STATIC fixture.cpp)
keelson_compile_options(rollout_fixture)
target_compile_options(rollout_fixture PRIVATE -O0)
target_include_directories(rollout_fixture PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(rollout_fixture
  PUBLIC keelson::rollout keelson::test_support keelson::capacity_observer)
add_dependencies(rollout_fixture keelson)

keelson_test(rollout_test LABEL rollout TIMEOUT 1200
  SOURCES
    commands_test.cpp
    crash_test.cpp
    in_place_test.cpp
    resources_test.cpp
    rolling_test.cpp
  LIBRARIES rollout_fixture)

keelson_test(replicas_test LABEL rollout TIMEOUT 1200
  SOURCES changes_test.cpp gangs_test.cpp identity_test.cpp recovery_test.cpp
  LIBRARIES rollout_fixture)

foreach(part IN ITEMS api data jobs publish real_node)
  add_subdirectory(${part})
endforeach()
