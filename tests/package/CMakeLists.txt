# A user's project, built outside the checkout. `scripts/check package` builds the rest of the
# matrix: all of the library again through FetchContent, with each compiler.
set(check ${CMAKE_CURRENT_SOURCE_DIR}/check.sh)
add_test(NAME installed_with_gcc COMMAND ${check} installed g++ ${PROJECT_BINARY_DIR})
add_test(NAME installed_with_clang COMMAND ${check} installed clang++-19 ${PROJECT_BINARY_DIR})
add_test(NAME fetched_without_linking COMMAND ${check} fetched-without-linking clang++-19)
keelson_schedule_tests(installed_with_gcc installed_with_clang fetched_without_linking
  LABEL package TIMEOUT 600)
add_custom_target(tests_package)
add_dependencies(tests_package keelson_etcd)
add_dependencies(tests_package keelson_rollout keelson_sandbox keelson_sync keelson_runtime keelson-generate)

add_dependencies(tests_package keelson_scheduler)

# Never built: it gives the linter these files' flags.
add_library(keelson_consumer OBJECT EXCLUDE_FROM_ALL
  consumer/greeter_test.cpp consumer/rollout_controller.cpp)
target_link_libraries(keelson_consumer PRIVATE keelson::rollout keelson::sandbox GTest::gtest)
