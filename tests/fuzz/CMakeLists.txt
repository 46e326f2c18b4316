keelson_support_library(fuzz_targets object_targets.cpp stream_targets.cpp text_targets.cpp)
target_compile_options(keelson_fuzz_targets PRIVATE -O0)
target_include_directories(keelson_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(keelson_fuzz_targets PUBLIC keelson::cache)

# The sanitizers' builds leave out the jobs, so this takes the edge job's parsers by their files.
pkg_check_modules(keelson_zstd REQUIRED IMPORTED_TARGET libzstd)
set(edge ${PROJECT_SOURCE_DIR}/src/edge)
target_sources(keelson_fuzz_targets PRIVATE
  frame_target.cpp ${edge}/link/codec.cpp ${edge}/link/compression.cpp ${edge}/link/frames.cpp
  request_target.cpp ${edge}/hub/api_call.cpp)
target_include_directories(keelson_fuzz_targets PUBLIC ${edge})
target_link_libraries(keelson_fuzz_targets PRIVATE PkgConfig::keelson_zstd)

keelson_test(fuzz_seeds_test LABEL fuzz SOURCES seeds_test.cpp LIBRARIES keelson::fuzz_targets)

# Every build compiles the entry point, so that it is linted and can't rot.
add_library(keelson_fuzz_entry OBJECT entry.cpp)
keelson_compile_options(keelson_fuzz_entry)
target_link_libraries(keelson_fuzz_entry PUBLIC keelson::fuzz_targets)

if(KEELSON_SANITIZE STREQUAL "address")
  target_compile_options(keelson_fuzz_targets PRIVATE -fsanitize=fuzzer-no-link)
  keelson_program(keelson-fuzz LIBRARIES keelson_fuzz_entry)
  target_link_options(keelson-fuzz PRIVATE -fsanitize=fuzzer)
endif()
