pkg_check_modules(keelson_edge_sqlite REQUIRED IMPORTED_TARGET GLOBAL sqlite3)

keelson_library(edge_agent
  SOURCES
    agent.cpp
    cipher.cpp
    delivery.cpp
    edits.cpp
    endpoints.cpp
    event_backlog.cpp
    exchange.cpp
    filter.cpp
    footprint.cpp
    holdings.cpp
    kinds.cpp
    lease.cpp
    local_api.cpp
    local_port.cpp
    local_writes.cpp
    memory_store.cpp
    records.cpp
    replay.cpp
    service.cpp
    settings.cpp
    setup.cpp
    sqlite_store.cpp
    strategic_merge.cpp
    tokens.cpp
    upstream.cpp
    watches.cpp
  PUBLIC keelson::edge_identity
  PRIVATE PkgConfig::keelson_edge_sqlite)
