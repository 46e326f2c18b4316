keelson_library(runtime
  SOURCES
    client_metrics.cpp
    conditions.cpp
    controller.cpp
    controller_loop.cpp
    event_correlator.cpp
    events.cpp
    expectations.cpp
    leader_election.cpp
    lease.cpp
    manager.cpp
    metrics.cpp
    owners.cpp
    probes.cpp
    task_group.cpp
    work_queue.cpp
  PUBLIC keelson::cache
  PRIVATE PkgConfig::keelson_prometheus)
