find_package(CLI11 REQUIRED)

keelson_library(cli
  SOURCES
    command.cpp
    demo.cpp
    demo_meter.cpp
    progress_display.cpp
    progress_picture.cpp
    rollout.cpp
    run.cpp
    sandbox.cpp
    table.cpp
    terminal.cpp
  PUBLIC keelson::client keelson::rollout keelson::sandbox
  PRIVATE CLI11::CLI11 fmt::fmt)

# Parsing one line needs no speed, and optimising CLI11 triples its build time.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(keelson_cli PRIVATE KEELSON_VERSION="${PROJECT_VERSION}")

keelson_program(keelson SOURCES main.cpp LIBRARIES keelson::cli)
