cmake_minimum_required(VERSION 3.25)
project(keelson VERSION 0.1.0 LANGUAGES CXX)

option(KEELSON_BUILD_PROGRAMS "Build the keelson program and the examples" ${PROJECT_IS_TOP_LEVEL})
option(KEELSON_BUILD_ETCD "Offer keelson::etcd, the etcd operator" ${KEELSON_BUILD_PROGRAMS})
option(KEELSON_BUILD_ROLLOUT "Offer keelson::rollout, which needs zlib" ${KEELSON_BUILD_PROGRAMS})
option(KEELSON_BUILD_SANDBOX "Offer keelson::sandbox, a local cluster for tests" ON)
option(KEELSON_BUILD_SCHEDULER "Offer keelson::scheduler: Kubernetes, Nomad and Compose" ${KEELSON_BUILD_PROGRAMS})
option(KEELSON_BUILD_SYNC "Offer keelson::sync, which mirrors clusters" ${KEELSON_BUILD_PROGRAMS})
option(KEELSON_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(KEELSON_INSTALL "Add Keelson to what `cmake --install` installs" ${PROJECT_IS_TOP_LEVEL})
option(KEELSON_UNITY_BUILD "Compile each target's sources in batches, which is quicker" ON)
option(KEELSON_WERROR "Treat compiler warnings as errors" OFF)
set(KEELSON_SANITIZE "" CACHE STRING "With Clang: `address` (and UBSan, and libFuzzer) or `thread`")

if((KEELSON_BUILD_PROGRAMS OR KEELSON_BUILD_TESTS) AND NOT KEELSON_BUILD_SANDBOX)
  message(FATAL_ERROR "Keelson's programs and tests need KEELSON_BUILD_SANDBOX=ON.")
endif()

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

include(cmake/Sanitizers.cmake)
include(cmake/Targets.cmake)
include(cmake/Unity.cmake)
include(cmake/Dependencies.cmake)

# The library, from the bottom up. Each has a folder in src/, include/keelson/ and tests/.
set(keelson_layers core api net client cache runtime)

add_subdirectory(schema)
add_library(keelson_library INTERFACE)
add_library(keelson::keelson ALIAS keelson_library)
foreach(layer IN LISTS keelson_layers)
  add_subdirectory(src/${layer})
  target_link_libraries(keelson_library INTERFACE keelson::${layer})
endforeach()

if(KEELSON_BUILD_ETCD OR KEELSON_BUILD_PROGRAMS)
  add_subdirectory(src/etcd)
endif()

if(KEELSON_BUILD_SCHEDULER OR KEELSON_BUILD_SYNC OR KEELSON_BUILD_PROGRAMS)
  add_subdirectory(src/scheduler)
endif()

if(KEELSON_BUILD_SYNC OR KEELSON_BUILD_PROGRAMS)
  add_subdirectory(src/sync)
endif()

if(KEELSON_BUILD_SANDBOX)
  add_subdirectory(src/sandbox)
endif()

if(KEELSON_BUILD_ROLLOUT OR KEELSON_BUILD_PROGRAMS)
  add_subdirectory(src/rollout)
endif()

if(KEELSON_BUILD_PROGRAMS)
  add_subdirectory(src/edge)
  add_subdirectory(src/cli)
  add_subdirectory(examples)
  # What scripts/build makes: the programs declared so far, less the schema's own tools.
  get_property(programs GLOBAL PROPERTY keelson_programs)
  list(REMOVE_ITEM programs keelson-schema write-view-readers)
  add_custom_target(keelson_programs)
  add_dependencies(keelson_programs ${programs})
endif()

if(KEELSON_INSTALL)
  include(cmake/Install.cmake)
endif()

if(KEELSON_BUILD_TESTS)
  enable_testing()
  include(cmake/Tests.cmake)
  foreach(folder IN ITEMS support ${keelson_layers} fuzz)
    add_subdirectory(tests/${folder})
  endforeach()
  if(KEELSON_BUILD_PROGRAMS)
    foreach(folder IN ITEMS sandbox rollout etcd sync edge scheduler badday cli deploy operations
        examples docs formats package)
      add_subdirectory(tests/${folder})
    endforeach()
    add_subdirectory(bench)
  endif()
endif()

keelson_batch_sources()
