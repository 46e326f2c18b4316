# A PostgreSQL server and a disk that fills up, for every test of the mirror.
keelson_support_library(sync_store_fixture postgres_server.cpp small_disk.cpp)
target_link_libraries(keelson_sync_store_fixture PUBLIC keelson::core PRIVATE fmt::fmt)
target_compile_options(keelson_sync_store_fixture PRIVATE -O0)
add_library(sync_store_fixture ALIAS keelson_sync_store_fixture)

keelson_test(sync_store_test LABEL sync TIMEOUT 600
  SOURCES
    delta_test.cpp example_test.cpp faults_test.cpp fixture.cpp model_test.cpp opening_test.cpp
    reading_test.cpp takeover_test.cpp writing_test.cpp
  LIBRARIES keelson::sync keelson::sync_store_fixture keelson::test_support fmt::fmt)
add_dependencies(sync_store_test folder-store)
