keelson_test(core_test LABEL core
  SOURCES
    result_test.cpp
  LIBRARIES keelson::core)
