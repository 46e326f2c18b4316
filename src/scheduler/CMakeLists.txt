keelson_library(scheduler
  SOURCES kinds.cpp
  PUBLIC keelson::core
  PRIVATE keelson::client)
target_include_directories(keelson_scheduler PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

foreach(part IN ITEMS compose kubernetes nomad)
  add_subdirectory(${part})
endforeach()
