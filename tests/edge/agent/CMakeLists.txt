keelson_test(edge_agent_test LABEL edge
  SOURCES
    backlog_test.cpp
    endpoints_test.cpp
    forwarding_test.cpp
    rig.cpp
    serving_test.cpp
    store_test.cpp
  LIBRARIES keelson::edge_agent PkgConfig::keelson_edge_sqlite)

keelson_test(edge_agent_cluster_test LABEL edge
  SOURCES
    patches_test.cpp
    process_test.cpp
  LIBRARIES keelson::edge_agent keelson::edge_test_hub)
target_compile_definitions(edge_agent_cluster_test
  PRIVATE KEELSON_SANITIZED=$<BOOL:${KEELSON_SANITIZE}>)
