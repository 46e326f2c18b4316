keelson_test(stored_objects_test LABEL formats
  SOURCES stored_objects_test.cpp
  LIBRARIES keelson::etcd keelson::rollout keelson::test_support)
add_dependencies(stored_objects_test keelson)

# A sample that is edited until it passes proves nothing.
add_test(NAME samples_are_unchanged
  COMMAND sha256sum --check --strict --quiet ${CMAKE_CURRENT_SOURCE_DIR}/SHA256SUMS
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
keelson_schedule_tests(samples_are_unchanged LABEL formats)
