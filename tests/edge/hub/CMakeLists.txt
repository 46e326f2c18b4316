keelson_support_library(edge_test_hub hub_process.cpp)
target_compile_options(keelson_edge_test_hub PRIVATE -O0)
target_link_libraries(keelson_edge_test_hub PUBLIC keelson::test_support)
add_dependencies(keelson_edge_test_hub keelson)

keelson_test(edge_hub_test LABEL edge
  SOURCES
    access_test.cpp
    delivery_test.cpp
    fair_pool_test.cpp
    toleration_test.cpp
  LIBRARIES keelson::edge_hub keelson::test_faults)

keelson_test(edge_hub_cluster_test LABEL edge TIMEOUT 600
  SOURCES command_test.cpp hub_cluster_test.cpp
  LIBRARIES keelson::edge_hub keelson::edge_agent keelson::edge_test_hub)
