keelson_test(core_test LABEL core
  SOURCES
    process_test.cpp
    result_test.cpp
  LIBRARIES keelson::core)
