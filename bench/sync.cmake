keelson_program(sync-benchmark
  SOURCES etcd.cpp fleet.cpp patterns.cpp sync_benchmark.cpp usage.cpp
  LIBRARIES keelson::sandbox keelson::sync fmt::fmt PkgConfig::keelson_nghttp2)
target_compile_definitions(sync-benchmark PRIVATE
  KEELSON_FLEET_POD="${CMAKE_CURRENT_SOURCE_DIR}/pod.json")
set_property(SOURCE sync_benchmark.cpp PROPERTY COMPILE_OPTIONS -O0)
add_dependencies(sync-benchmark keelson)

# A small run keeps the benchmark working. Its times mean nothing.
add_test(NAME sync_benchmark COMMAND sync-benchmark --objects 50 --rounds 1 --samples 10)
keelson_schedule_tests(sync_benchmark LABEL sync)
add_dependencies(tests_sync sync-benchmark)
