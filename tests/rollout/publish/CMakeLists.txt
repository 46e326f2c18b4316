keelson_test(publish_parts_test LABEL rollout
  SOURCES decisions_test.cpp slices_test.cpp
  LIBRARIES keelson::rollout)
target_include_directories(publish_parts_test PRIVATE ${PROJECT_SOURCE_DIR}/src/rollout)

# Deletion comes last, by when the garbage collector has discovered the kinds.
keelson_test(publish_test LABEL rollout TIMEOUT 900
  SOURCES routed_fixture.cpp publishing_test.cpp parts_test.cpp disruption_test.cpp deletion_test.cpp
  LIBRARIES rollout_fixture)
