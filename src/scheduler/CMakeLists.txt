keelson_library(scheduler
  SOURCES
    adapter.cpp
    backend.cpp
    codec.cpp
    containers.cpp
    filter.cpp
    kinds.cpp
    leftovers.cpp
    merge.cpp
    object_fields.cpp
    objects.cpp
    pod_fields.cpp
    readiness.cpp
    reading.cpp
    registry.cpp
    scheduler.cpp
    snapshots.cpp
    validation.cpp
    version.cpp
    volume_parts.cpp
    watcher.cpp
    writing.cpp
  PUBLIC keelson::client)
target_include_directories(keelson_scheduler PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

foreach(part IN ITEMS compose kubernetes nomad)
  add_subdirectory(${part})
endforeach()
