keelson_test(runtime_test LABEL runtime
  SOURCES
    admission_test.cpp
    conditions_test.cpp
    controller_test.cpp
    event_correlator_test.cpp
    expectations_test.cpp
    lease_test.cpp
    work_queue_test.cpp
  LIBRARIES keelson::runtime keelson::test_support)

keelson_test(runtime_cluster_test LABEL runtime TIMEOUT 600
  SOURCES
    events_test.cpp
    leader_election_test.cpp
    manager_test.cpp
    standing_by_test.cpp
    webhooks_test.cpp
  LIBRARIES keelson::runtime keelson::test_support)

keelson_program(freezing-leader SOURCES freezing_leader.cpp LIBRARIES keelson::runtime)
target_compile_options(freezing-leader PRIVATE -O0)
set_target_properties(freezing-leader PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(runtime_cluster_test freezing-leader)
target_compile_definitions(runtime_cluster_test PRIVATE
  FREEZING_LEADER="$<TARGET_FILE:freezing-leader>")
