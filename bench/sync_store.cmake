keelson_program(sync-store-benchmark
  SOURCES patterns.cpp sync_store_benchmark.cpp sync_store_fleet.cpp
  LIBRARIES keelson::sync keelson::sync_store_fixture fmt::fmt)
target_compile_definitions(sync-store-benchmark PRIVATE
  KEELSON_SERVED_POD="${CMAKE_CURRENT_SOURCE_DIR}/sync_store_pod.txt")

# A small run keeps the benchmark working, and checks the size of history. Its times mean nothing.
add_test(NAME sync_store_benchmark COMMAND sync-store-benchmark
  --objects 1000 --changes 10000 --clusters 2)
keelson_schedule_tests(sync_store_benchmark LABEL sync)
add_dependencies(tests_sync sync-store-benchmark)
