add_library(keelson_test_support STATIC
  cluster.cpp
  eventually.cpp)
add_library(keelson::test_support ALIAS keelson_test_support)
keelson_compile_options(keelson_test_support)
target_compile_options(keelson_test_support PRIVATE -O0)
target_include_directories(keelson_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(keelson_test_support PUBLIC keelson::sandbox GTest::gtest)
