# Keelson as its users get it, outside the checkout. `scripts/check package` builds the rest of the
# matrix: all of it again from a git URL.
set(check ${CMAKE_CURRENT_SOURCE_DIR}/check.sh)
add_test(NAME debian_package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/deb.sh ${PROJECT_BINARY_DIR})
add_test(NAME installed_with_clang COMMAND ${check} installed clang++-19 ${PROJECT_BINARY_DIR})
add_test(NAME fetched_without_linking COMMAND ${check} fetched-without-linking clang++-19)
add_test(NAME shell_completion
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/completion.sh $<TARGET_FILE:keelson>)
keelson_schedule_tests(shell_completion LABEL package)
keelson_schedule_tests(debian_package installed_with_clang fetched_without_linking
  LABEL package TIMEOUT 600)
add_custom_target(tests_package)
add_dependencies(tests_package keelson keelson-generate)

# Never built: it gives the linter this file's flags.
add_library(keelson_consumer OBJECT EXCLUDE_FROM_ALL consumer/greeter_test.cpp)
target_link_libraries(keelson_consumer PRIVATE keelson::sandbox GTest::gtest)
