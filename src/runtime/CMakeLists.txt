keelson_library(runtime
  SOURCES
    admission.cpp
    certificate_keeper.cpp
    certificate_rotation.cpp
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
    part.cpp
    probes.cpp
    process_metrics.cpp
    standing_by.cpp
    task_group.cpp
    webhook_endpoint.cpp
    webhooks.cpp
    work_queue.cpp
  PUBLIC keelson::cache
  PRIVATE PkgConfig::keelson_prometheus)
