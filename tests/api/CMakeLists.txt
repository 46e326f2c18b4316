keelson_test(api_test LABEL api
  SOURCES
    conversion_test.cpp
    object_test.cpp
  LIBRARIES keelson::client keelson::test_support)
add_dependencies(api_test keelson-schema)
