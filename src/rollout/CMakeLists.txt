# The planner links nothing: it is arithmetic on plain values.
keelson_library(rollout_plan
  SOURCES
    plan/budget.cpp
    plan/course.cpp
    plan/dependencies.cpp
    plan/lineage.cpp
    plan/ordinals.cpp
    plan/planner.cpp
    plan/replacements.cpp
    plan/shard_planner.cpp
    plan/tally.cpp)

find_package(ZLIB REQUIRED)

# The program carries deploy/crds.yaml, so that `keelson install` needs no checkout.
set(definitions ${PROJECT_SOURCE_DIR}/deploy/crds.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${definitions})
file(READ ${definitions} text)
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/crds.inc
  CONTENT "R\"yaml(@text@)yaml\"\n" @ONLY)

keelson_library(rollout
  SOURCES
    births.cpp
    change.cpp
    claims.cpp
    compressed.cpp
    controller.cpp
    diagnosis.cpp
    facts.cpp
    history.cpp
    install.cpp
    kinds.cpp
    knowledge.cpp
    ledger.cpp
    members.cpp
    memos.cpp
    names.cpp
    new_pod.cpp
    outbox.cpp
    ownership.cpp
    pass.cpp
    pod_template.cpp
    progress.cpp
    reconciler.cpp
    records.cpp
    recovery.cpp
    recovery_policy.cpp
    replica_state.cpp
    reporting.cpp
    reserve.cpp
    restart.cpp
    run_pass.cpp
    shard_report.cpp
    spec.cpp
    spec_checks.cpp
    spec_in_force.cpp
    status.cpp
    steps.cpp
    survey.cpp
    timers.cpp
    worker_mirror.cpp
    worker_status.cpp
    writes.cpp
  PUBLIC keelson::runtime
  PRIVATE keelson::rollout_plan fmt::fmt OpenSSL::Crypto ZLIB::ZLIB)
target_include_directories(keelson_rollout PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(keelson_rollout PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
keelson_compile_alone(compressed.cpp)

foreach(part IN ITEMS api data disruption jobs metrics preview publish takeover)
  add_subdirectory(${part})
endforeach()
