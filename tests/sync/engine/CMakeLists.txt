keelson_test(sync_engine_test LABEL sync
  SOURCES bcs_server.cpp bcs_test.cpp derived_test.cpp mirror_test.cpp outage_test.cpp
    read_mark_test.cpp
  LIBRARIES keelson::sync keelson::test_faults)

keelson_test(sync_command_test LABEL sync TIMEOUT 900
  SOURCES bcs_server.cpp command_test.cpp faults_test.cpp mirror_fixture.cpp
  LIBRARIES keelson::sync keelson::test_support sync_store_fixture)
add_dependencies(sync_command_test keelson)

add_test(NAME sync_installed
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed/check.sh ${PROJECT_BINARY_DIR})
keelson_schedule_tests(sync_installed LABEL sync)
