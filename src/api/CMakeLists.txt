set(table ${PROJECT_SOURCE_DIR}/schema/kubernetes.txt)
set(generated ${PROJECT_BINARY_DIR}/generated)

# One header for each package of the table: core.v1.Pod is in keelson/api/core/v1.h.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
file(STRINGS ${table} headers REGEX "^[a-z]")
list(TRANSFORM headers REPLACE "^([a-z0-9_]+)\\.([a-z0-9]+)\\..*" "keelson/api/\\1/\\2.h")
list(REMOVE_DUPLICATES headers)
list(TRANSFORM headers REPLACE "\\.h$" "_builders.h" OUTPUT_VARIABLE builders)
list(APPEND headers ${builders})
list(TRANSFORM headers PREPEND ${generated}/include/)

add_custom_command(
  OUTPUT ${generated}/types.cpp ${generated}/views.cpp ${headers}
  COMMAND keelson-generate ${table} ${generated}
  DEPENDS keelson-generate ${table}
  COMMENT "Generating views and builders of the Kubernetes types"
  VERBATIM)
add_custom_target(keelson_views DEPENDS ${headers})
# What a linter needs first. Examples and tests add the headers of their CRDs.
add_custom_target(keelson_generated_headers)
add_dependencies(keelson_generated_headers keelson_views)

keelson_library(api
  SOURCES
    applied.cpp
    builder.cpp
    from_json.cpp
    json_scanner.cpp
    json_span.cpp
    json_tree.cpp
    object.cpp
    real_change.cpp
    resource.cpp
    to_json.cpp
    view.cpp
    ${generated}/types.cpp
    ${generated}/views.cpp
  PUBLIC keelson::core
  PRIVATE simdjson::simdjson)
add_dependencies(keelson_api keelson_views)
target_include_directories(keelson_api
  PUBLIC $<BUILD_INTERFACE:${generated}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
