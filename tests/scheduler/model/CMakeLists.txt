keelson_test(scheduler_model_test LABEL scheduler
  SOURCES manifest_test.cpp nomad_mapping_test.cpp settings_test.cpp verbs_test.cpp
  LIBRARIES keelson::scheduler keelson::test_faults)

keelson_test(scheduler_conformance_test LABEL scheduler TIMEOUT 900
  SOURCES conformance_test.cpp nomad_test.cpp sites.cpp table_test.cpp
  LIBRARIES keelson::scheduler keelson::test_backends keelson::test_support)

add_test(NAME scheduler_installed
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed/check.sh ${PROJECT_BINARY_DIR})
keelson_schedule_tests(scheduler_installed LABEL scheduler)
# Installing the library needs all of it.
add_dependencies(tests_scheduler keelson_rollout keelson_sandbox keelson_sync keelson-generate)
