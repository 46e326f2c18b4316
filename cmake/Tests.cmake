find_package(GTest REQUIRED)

# keelson_schedule_tests(NAME... LABEL label [TIMEOUT seconds]) is for every test that is added. A
# timeout only ends a hang: make it several times what two busy cores need. CTest starts the tests
# with the longest first, so that no long one is left to run alone at the end.
function(keelson_schedule_tests)
  cmake_parse_arguments(arg "" "LABEL;TIMEOUT" "" ${ARGN})
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 300)
  endif()
  set_tests_properties(${arg_UNPARSED_ARGUMENTS} PROPERTIES
    LABELS ${arg_LABEL} TIMEOUT ${arg_TIMEOUT} COST ${arg_TIMEOUT})
endfunction()

# keelson_test(NAME LABEL label SOURCES ... LIBRARIES ... [TIMEOUT seconds]) makes one GoogleTest
# program, tests/NAME, that CTest runs as a whole: its tests can then share one cluster.
function(keelson_test name)
  cmake_parse_arguments(arg "" "LABEL;TIMEOUT" "SOURCES;LIBRARIES" ${ARGN})
  keelson_program(${name} SOURCES ${arg_SOURCES}
    LIBRARIES ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Optimising test bodies doubles their build time and gains nothing.
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  keelson_schedule_tests(${name} LABEL ${arg_LABEL} TIMEOUT ${arg_TIMEOUT})

  # `scripts/test LABEL` builds only this.
  if(NOT TARGET tests_${arg_LABEL})
    add_custom_target(tests_${arg_LABEL})
  endif()
  add_dependencies(tests_${arg_LABEL} ${name})
endfunction()
