keelson_program(cache-informer SOURCES informer.cpp LIBRARIES keelson::cache)
keelson_program(cache-replay SOURCES cache_replay.cpp usage.cpp LIBRARIES keelson::cache fmt::fmt)
keelson_program(cache-benchmark
  SOURCES
    cache_benchmark.cpp cache_trial.cpp contender.cpp etcd.cpp fleet.cpp patterns.cpp usage.cpp
  LIBRARIES keelson::sandbox keelson::client fmt::fmt PkgConfig::keelson_nghttp2)
target_compile_definitions(cache-benchmark PRIVATE
  KEELSON_FLEET_POD="${CMAKE_CURRENT_SOURCE_DIR}/pod.json")
# These measure other programs, and only wait themselves.
set_property(SOURCE cache_benchmark.cpp cache_trial.cpp contender.cpp etcd.cpp fleet.cpp
  PROPERTY COMPILE_OPTIONS -O0)
add_dependencies(cache-benchmark cache-informer cache-replay greeter)

# A small run keeps the benchmark working, and checks the limits of memory. Its times mean nothing.
add_test(NAME cache_benchmark COMMAND cache-benchmark
  --objects 50 --rounds 1 --settle 0 --window 0 --copies 2 --updates 10000)
keelson_schedule_tests(cache_benchmark LABEL cache TIMEOUT 600)
add_dependencies(tests_cache cache-benchmark)

include(scheduler.cmake)
include(sync.cmake)
include(edge.cmake)

keelson_program(rollout-benchmark
  SOURCES rollout_benchmark.cpp rollout_trial.cpp scrape.cpp usage.cpp
  LIBRARIES keelson::sandbox keelson::capacity_observer fmt::fmt)
add_dependencies(rollout-benchmark keelson)

# A small run keeps it working, and checks the limit of writes. Its times mean nothing.
add_test(NAME rollout_benchmark COMMAND rollout-benchmark
  --shards 2 --replicas 50 --replace 1 --peer 0 --start-delay 50 --settle 1)
keelson_schedule_tests(rollout_benchmark LABEL rollout TIMEOUT 600)
add_dependencies(tests_rollout rollout-benchmark)

keelson_program(planner-benchmark SOURCES planner_benchmark.cpp
  LIBRARIES keelson::rollout_plan keelson::core fmt::fmt)
target_include_directories(planner-benchmark PRIVATE ${PROJECT_SOURCE_DIR}/src)
include(sync_store.cmake)
