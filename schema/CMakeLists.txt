# Most of the build waits for the generator, and it runs for an instant: don't optimise it.
add_library(keelson_schema STATIC table.cpp generate_types.cpp generate_views.cpp)
keelson_compile_options(keelson_schema)
target_compile_options(keelson_schema PRIVATE -O0)

keelson_program(keelson-generate SOURCES generate_main.cpp LIBRARIES keelson_schema)
target_compile_options(keelson-generate PRIVATE -O0)

if(KEELSON_BUILD_TESTS)
  keelson_program(keelson-schema
    SOURCES derive.cpp descriptors.cpp refresh_main.cpp
    LIBRARIES keelson_schema keelson::core ZLIB::ZLIB)
  target_compile_options(keelson-schema PRIVATE -O0)
endif()
