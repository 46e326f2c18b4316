# Building docs_code is the check: it compiles every C++ block of the docs, as one unit.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
file(GLOB_RECURSE excerpted CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/include/keelson/*/*.h)
list(TRANSFORM headers REPLACE "(.+)" "#include <\\1>\n")
list(JOIN headers "" includes)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(CONFIGURE OUTPUT ${generated}/public_headers.h CONTENT "${includes}")

keelson_program(extract-code SOURCES extract_code.cpp LIBRARIES keelson::core)
target_compile_options(extract-code PRIVATE -O0)
add_custom_command(OUTPUT ${generated}/blocks.cpp
  COMMAND extract-code ${generated}/blocks.cpp ${pages}
  DEPENDS extract-code ${pages} ${excerpted}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  VERBATIM)

add_library(docs_code OBJECT ${generated}/blocks.cpp)
target_include_directories(docs_code
  PRIVATE ${generated} ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(docs_code PRIVATE website_api keelson::rollout keelson::test_support)
# A block may leave a value unused, or be a `main` without a `return`.
target_compile_options(docs_code PRIVATE -O0 -Wno-unused-result -Wno-return-type)
add_dependencies(tests_examples docs_code)

add_test(NAME layers_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.sh
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
keelson_schedule_tests(layers_test LABEL examples)

keelson_test(links_test LABEL examples SOURCES links_test.cpp LIBRARIES keelson::core)
