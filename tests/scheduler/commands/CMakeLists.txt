keelson_test(scheduler_commands_test LABEL scheduler TIMEOUT 600
  SOURCES commands_test.cpp mirror_test.cpp
  LIBRARIES keelson::net keelson::test_backends keelson::test_support)
add_dependencies(scheduler_commands_test keelson)
