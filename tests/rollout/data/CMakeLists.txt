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

keelson_test(data_rollout_test LABEL rollout TIMEOUT 900
  SOURCES data_rollout_test.cpp programs.cpp
  LIBRARIES rollout_fixture)
add_dependencies(data_rollout_test shard-server)
