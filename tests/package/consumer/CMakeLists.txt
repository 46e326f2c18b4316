# A user's project. check.sh copies it out of the checkout, beside three of the examples.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

# Names that Keelson must leave to its users.
foreach(name IN ITEMS api cache client core keelson net runtime sandbox tests)
  add_custom_target(${name})
endforeach()

function(describe_settings out)
  set(text "")
  foreach(name IN ITEMS BUILD_TYPE CXX_FLAGS CXX_FLAGS_RELEASE CXX_STANDARD CXX_EXTENSIONS
                        EXE_LINKER_FLAGS MODULE_PATH RUNTIME_OUTPUT_DIRECTORY)
    string(APPEND text "${name}=${CMAKE_${name}} ")
  endforeach()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()
describe_settings(before)

if(KEELSON_URL)
  include(FetchContent)
  FetchContent_Declare(keelson GIT_REPOSITORY "${KEELSON_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(keelson)
else()
  find_package(keelson 0.1 REQUIRED)
  if(TARGET keelson::sandbox)
    message(FATAL_ERROR "The sandbox came without being asked for.")
  endif()
  find_package(keelson 0.1 REQUIRED COMPONENTS sandbox)
endif()

describe_settings(after)
if(NOT after STREQUAL before)
  message(FATAL_ERROR "Keelson changed these settings:\n${before}\n${after}")
endif()
foreach(name IN ITEMS core api net client cache runtime generate)
  if(NOT TARGET keelson::${name})
    message(FATAL_ERROR "There is no keelson::${name}.")
  endif()
endforeach()

add_executable(greeter greeter.cpp)
target_link_libraries(greeter PRIVATE keelson::keelson)

add_subdirectory(website)

if(NOT KEELSON_URL)
  if(TARGET keelson::rollout)
    message(FATAL_ERROR "Rollouts came without being asked for.")
  endif()
  set(CMAKE_DISABLE_FIND_PACKAGE_ZLIB OFF)
  find_package(keelson 0.1 REQUIRED COMPONENTS rollout)
  add_executable(rollout-api rollout_api.cpp)
  target_link_libraries(rollout-api PRIVATE keelson::rollout)
endif()

# Keelson had to do without it. Our own test is another matter.
set(CMAKE_DISABLE_FIND_PACKAGE_GTest OFF)
find_package(GTest REQUIRED)
add_executable(greeter_test greeter_test.cpp)
target_link_libraries(greeter_test PRIVATE keelson::sandbox GTest::gtest_main)
