keelson_test(health_checks_test LABEL rollout
  SOURCES
    check_plan_test.cpp
    diagnosis_test.cpp
    payloads_test.cpp
    prober_test.cpp
    shard_server_test.cpp
  LIBRARIES keelson::rollout keelson::test_support)
target_include_directories(health_checks_test PRIVATE ${PROJECT_SOURCE_DIR}/src/rollout)
add_dependencies(health_checks_test shard-server)
