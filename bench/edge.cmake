set(edge_sources edge_benchmark.cpp edge_bytes.cpp edge_fleet.cpp edge_population.cpp edge_trial.cpp)
keelson_program(edge-benchmark
  SOURCES ${edge_sources} etcd.cpp fleet.cpp patterns.cpp usage.cpp
  LIBRARIES keelson::edge_agent keelson::edge_identity keelson::sandbox keelson::test_faults
    fmt::fmt PkgConfig::keelson_nghttp2)
target_compile_definitions(edge-benchmark PRIVATE
  KEELSON_FLEET_POD="${CMAKE_CURRENT_SOURCE_DIR}/pod.json"
  KEELSON_HUB_ROLE="${PROJECT_SOURCE_DIR}/deploy/edge-hub-role.yaml")
add_dependencies(edge-benchmark keelson)

# A small run keeps it working, and checks that nothing is sent again. Its times mean nothing.
add_test(NAME edge_benchmark COMMAND edge-benchmark --nodes 20 --rounds 1 --window 0)
keelson_schedule_tests(edge_benchmark LABEL edge)
add_dependencies(tests_edge edge-benchmark)
