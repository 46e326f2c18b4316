keelson_program(cache-benchmark
  SOURCES cache_benchmark.cpp fleet.cpp
  LIBRARIES keelson::sandbox keelson::client fmt::fmt)
target_compile_definitions(cache-benchmark PRIVATE
  KEELSON_FLEET_POD="${CMAKE_CURRENT_SOURCE_DIR}/pod.json")
# It measures other programs, and only waits itself.
target_compile_options(cache-benchmark PRIVATE -O0)
add_dependencies(cache-benchmark watch-pods)

# A small run keeps the benchmark working. Its figures mean nothing.
add_test(NAME cache_benchmark COMMAND cache-benchmark --pods 50 --rounds 1 --settle 0)
set_tests_properties(cache_benchmark PROPERTIES LABELS cache TIMEOUT 300)
add_dependencies(tests_cache cache-benchmark)

keelson_program(rollout-benchmark
  SOURCES rollout_benchmark.cpp rollout_trial.cpp
  LIBRARIES keelson::sandbox keelson::capacity_observer fmt::fmt)
add_dependencies(rollout-benchmark keelson)
