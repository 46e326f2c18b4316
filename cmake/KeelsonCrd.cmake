# keelson_add_crd(NAME FILES manifest... NAMESPACE namespace)
#
# Makes NAME, a library to link, whose header <NAME.h> has views and builders of each version of
# each CRD in the manifests: `namespace::v1::Widget` and `namespace::v1::WidgetBuilder`. The header
# is generated again when a manifest changes.
function(keelson_add_crd name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAMESPACE" "FILES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_FILES OR NOT arg_NAMESPACE)
    message(FATAL_ERROR "Usage: keelson_add_crd(NAME FILES manifest... NAMESPACE namespace)")
  endif()
  set(manifests "")
  foreach(manifest IN LISTS arg_FILES)
    cmake_path(ABSOLUTE_PATH manifest NORMALIZE)
    list(APPEND manifests "${manifest}")
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/generated/${name}")
  add_custom_command(
    OUTPUT "${folder}/${name}.h"
    COMMAND keelson::generate crd "${arg_NAMESPACE}" "${folder}/${name}.h" ${manifests}
    DEPENDS keelson::generate ${manifests}
    COMMENT "Generating ${name}.h"
    VERBATIM)
  add_custom_target(${name}_header DEPENDS "${folder}/${name}.h")

  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}_header)
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${name} INTERFACE keelson::api)
endfunction()
