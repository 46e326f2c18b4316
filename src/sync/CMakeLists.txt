# What is linked here must also be in cmake/keelsonConfig.cmake.in.
pkg_check_modules(keelson_pq REQUIRED IMPORTED_TARGET GLOBAL libpq)
pkg_check_modules(keelson_sqlite REQUIRED IMPORTED_TARGET GLOBAL sqlite3)

keelson_library(sync
  PUBLIC keelson::runtime
  PRIVATE fmt::fmt simdjson::simdjson PkgConfig::keelson_pq PkgConfig::keelson_sqlite)
target_include_directories(keelson_sync PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

foreach(part IN ITEMS backends bcs derived engine store)
  add_subdirectory(${part})
endforeach()
if(KEELSON_BUILD_PROGRAMS)
  add_subdirectory(serve)
endif()
