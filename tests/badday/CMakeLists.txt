# The plan, and what judges a day. It must never link a job.
keelson_support_library(badday_parts footprint.cpp schedule.cpp sync_history.cpp
  edge_ledger.cpp etcd_ledger.cpp image_ledger.cpp scheduler_ledger.cpp trail.cpp)
target_compile_options(keelson_badday_parts PRIVATE -O0)
target_link_libraries(keelson_badday_parts PUBLIC keelson::core fmt::fmt)

keelson_test(badday_parts_test LABEL badday
  SOURCES ledgers_test.cpp parts_test.cpp
  LIBRARIES keelson::badday_parts)

keelson_test(badday_test LABEL badday TIMEOUT 1200
  SOURCES
    badday_test.cpp cluster_faults.cpp day.cpp member.cpp pair.cpp record.cpp vigil.cpp
    edge_job.cpp edge_node.cpp etcd_job.cpp rollout_job.cpp scheduler_job.cpp sync_job.cpp
  LIBRARIES
    keelson::badday_parts keelson::capacity_observer keelson::sync_store_fixture
    keelson::etcd_fixture keelson::scheduler keelson::test_backends keelson::test_support)
add_dependencies(badday_test keelson)
