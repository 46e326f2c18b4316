# What is linked here must also be in cmake/keelsonConfig.cmake.in.
keelson_library(etcd
  SOURCES
    acceptance.cpp
    controller.cpp
    fittings.cpp
    gauges.cpp
    install.cpp
    kinds.cpp
    news.cpp
    observe.cpp
    pass.cpp
    refusals.cpp
    spec.cpp
    status.cpp
    steps.cpp
    stored.cpp
    unanswered.cpp
  PUBLIC keelson::runtime
  PRIVATE fmt::fmt OpenSSL::Crypto)
target_include_directories(keelson_etcd PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
# Tests include the private headers, which name each other from here.
target_include_directories(keelson_etcd INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)

# The program carries the definitions, so that `keelson install` needs no checkout.
set(definitions ${PROJECT_SOURCE_DIR}/deploy/etcd-crds.yaml
                ${PROJECT_SOURCE_DIR}/deploy/etcd-backup-crds.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${definitions})
set(text "")
foreach(manifest IN LISTS definitions)
  file(READ ${manifest} part)
  string(APPEND text "---\n${part}")
endforeach()
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/etcd_crds.inc
  CONTENT "R\"yaml(@text@)yaml\"\n" @ONLY)
target_include_directories(keelson_etcd PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

foreach(part IN ITEMS backup objects pki plan rpc)
  add_subdirectory(${part})
endforeach()
