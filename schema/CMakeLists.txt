# Most of the build waits for the generator, and it runs for an instant: don't optimise it.
add_library(keelson_schema STATIC
  builder_class.cpp generate_builders.cpp generate_types.cpp generate_views.cpp names.cpp table.cpp)
keelson_compile_options(keelson_schema)
target_compile_options(keelson_schema PRIVATE -O0)

keelson_program(keelson-generate
  SOURCES crd.cpp generate_crd.cpp generate_main.cpp
  LIBRARIES keelson_schema keelson::core)
add_executable(keelson::generate ALIAS keelson-generate)
include(${PROJECT_SOURCE_DIR}/cmake/KeelsonCrd.cmake)
target_compile_options(keelson-generate PRIVATE -O0)

if(KEELSON_BUILD_TESTS)
  find_package(ZLIB REQUIRED)
  keelson_program(keelson-schema
    SOURCES derive.cpp descriptors.cpp refresh_main.cpp
    LIBRARIES keelson_schema keelson::core ZLIB::ZLIB)
  target_compile_options(keelson-schema PRIVATE -O0)
  keelson_compile_alone(descriptors.cpp)
  keelson_program(write-view-readers SOURCES write_view_readers.cpp LIBRARIES keelson_schema)
  target_compile_options(write-view-readers PRIVATE -O0)
endif()
