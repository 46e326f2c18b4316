# The library carries node_host.sh, so that it needs no checkout.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS node_host.sh)
file(READ node_host.sh text)
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/node_host.inc
  CONTENT "R\"script(@text@)script\"\n" @ONLY)

keelson_library(sandbox
  SOURCES
    audit.cpp
    background.cpp
    behaviour.cpp
    cluster.cpp
    components.cpp
    container.cpp
    credentials.cpp
    fixture.cpp
    folder.cpp
    heartbeat.cpp
    image_loading.cpp
    images.cpp
    node_components.cpp
    node_host.cpp
    nodes.cpp
    pod.cpp
    programs.cpp
    real_node.cpp
    relay.cpp
    volumes.cpp
  PUBLIC keelson::client
  PRIVATE keelson::runtime fmt::fmt)
target_include_directories(keelson_sandbox PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
keelson_compile_alone(image_loading.cpp)
