# The program carries the web page.
foreach(name IN ITEMS index.html style.css icon.svg app.js detail.js dom.js timeline.js)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/web/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND web_files "{\"${name}\", R\"web(${text})web\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/web_files.inc
  CONTENT "@web_files@" @ONLY)

# What `keelson query` and `keelson serve` are made of.
keelson_library(sync_serve
  SOURCES
    access.cpp
    allowance.cpp
    collections.cpp
    columns.cpp
    diff.cpp
    discovery_documents.cpp
    exchange.cpp
    freshness.cpp
    images.cpp
    json_path.cpp
    kube_api.cpp
    listing.cpp
    object_history.cpp
    owners.cpp
    parameters.cpp
    server.cpp
    terms.cpp
    timeline.cpp
    view.cpp
    watch.cpp
    web_page.cpp
    workload_columns.cpp
  PUBLIC keelson::sync)
target_include_directories(keelson_sync_serve PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
