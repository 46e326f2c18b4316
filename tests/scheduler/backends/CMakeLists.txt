# The benchmark uses it too, so it knows nothing of GoogleTest.
keelson_support_library(test_backends backends.cpp)
target_compile_options(keelson_test_backends PRIVATE -O0)
target_include_directories(keelson_test_backends PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(keelson_test_backends PUBLIC keelson::sandbox)
