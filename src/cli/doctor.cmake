# The doctor checks for the very rules that deploy/ grants.
set(roles "")
foreach(name IN ITEMS role etcd-role sync-role edge-hub-role)
  set(file ${PROJECT_SOURCE_DIR}/deploy/${name}.yaml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(MAKE_C_IDENTIFIER ${name}.yaml constant)
  string(APPEND roles "constexpr const char* ${constant} = R\"yaml(${text})yaml\";\n")
endforeach()
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/roles.inc CONTENT "@roles@" @ONLY)

target_include_directories(keelson_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_sources(keelson_cli PRIVATE
  doctor/connection.cpp
  doctor/doctor.cpp
  doctor/examination.cpp
  doctor/installation.cpp
  doctor/permissions.cpp)
