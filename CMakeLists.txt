cmake_minimum_required(VERSION 3.25)
project(keelson VERSION 0.1.0 LANGUAGES CXX)

option(KEELSON_BUILD_PROGRAMS "Build the keelson program and the examples" ${PROJECT_IS_TOP_LEVEL})
option(KEELSON_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(KEELSON_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  # Assertions stay on, and -O3 only makes the build slower.
  set(CMAKE_CXX_FLAGS_RELEASE "-O2")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

keelson_add_directories(src/core schema src/api src/net src/client src/cache src/runtime)

if(KEELSON_BUILD_PROGRAMS)
  keelson_add_directories(src/sandbox src/rollout src/cli examples)
  # What scripts/build makes: the programs declared so far, and so none of the tests.
  get_property(programs GLOBAL PROPERTY keelson_programs)
  add_custom_target(keelson_programs)
  add_dependencies(keelson_programs ${programs})
endif()

if(KEELSON_BUILD_TESTS)
  enable_testing()
  include(cmake/Tests.cmake)
  keelson_add_directories(
    tests/support tests/core tests/api tests/net tests/client tests/cache tests/runtime
    tests/sandbox tests/rollout tests/cli tests/examples bench)
endif()
