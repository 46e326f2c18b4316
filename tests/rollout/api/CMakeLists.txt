keelson_test(rollout_api_parts_test LABEL rollout
  SOURCES pod_merge_test.cpp series_test.cpp
  LIBRARIES keelson::rollout keelson::test_support)

keelson_test(rollout_api_test LABEL rollout TIMEOUT 600
  SOURCES metrics_test.cpp operations_test.cpp preview_test.cpp
  LIBRARIES rollout_fixture)
add_dependencies(rollout_api_test rollout-api)
