add_library(keelson_test_support STATIC
  cluster.cpp)
add_library(keelson::test_support ALIAS keelson_test_support)
keelson_compile_options(keelson_test_support)
target_compile_options(keelson_test_support PRIVATE -O0)
target_include_directories(keelson_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(keelson_test_support PUBLIC keelson::sandbox GTest::gtest)

# Apart, so that the network layer's tests need nothing above it.
add_library(keelson_test_faults STATIC
  eventually.cpp
  fault_proxy.cpp
  tcp_server.cpp)
add_library(keelson::test_faults ALIAS keelson_test_faults)
keelson_compile_options(keelson_test_faults)
target_compile_options(keelson_test_faults PRIVATE -O0)
target_include_directories(keelson_test_faults PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(keelson_test_faults PUBLIC Threads::Threads GTest::gtest)
target_link_libraries(keelson_test_support PUBLIC keelson::test_faults)
