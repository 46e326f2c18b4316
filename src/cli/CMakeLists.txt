find_package(CLI11 REQUIRED)

keelson_library(cli
  SOURCES
    advice.cpp
    command.cpp
    demo.cpp
    demo_meter.cpp
    kube/apply.cpp
    kube/delete.cpp
    kube/description.cpp
    kube/event_rows.cpp
    kube/events.cpp
    kube/get.cpp
    kube/kubernetes.cpp
    kube/logs.cpp
    kube/manifests.cpp
    kube/printer.cpp
    kube/reading.cpp
    kube/selection.cpp
    kube/server_tables.cpp
    kube/session.cpp
    kube/writing.cpp
    nearest.cpp
    part_flags.cpp
    progress_display.cpp
    progress_picture.cpp
    rollout.cpp
    rollout_plan.cpp
    run.cpp
    sandbox.cpp
    table.cpp
    terminal.cpp
  PUBLIC keelson::cache keelson::rollout keelson::sandbox
  PRIVATE CLI11::CLI11 fmt::fmt)

# Parsing one line needs no speed, and optimising CLI11 triples its build time.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(keelson_cli PRIVATE KEELSON_VERSION="${PROJECT_VERSION}")

include(completion.cmake)
include(doctor.cmake)
include(etcd.cmake)
include(scheduler.cmake)
include(sync.cmake)
include(serve.cmake)
include(edge.cmake)

keelson_program(keelson SOURCES main.cpp LIBRARIES keelson::cli)
