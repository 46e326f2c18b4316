keelson_test(sandbox_cluster_test LABEL sandbox TIMEOUT 600
  SOURCES
    cluster_test.cpp
  LIBRARIES keelson::test_support)

keelson_test(sandbox_pod_test LABEL sandbox
  SOURCES
    pod_test.cpp
  LIBRARIES keelson::sandbox)

keelson_test(capacity_ledger_test LABEL sandbox
  SOURCES
    capacity_ledger_test.cpp
  LIBRARIES keelson::capacity_observer)

keelson_test(sandbox_commands_test LABEL sandbox TIMEOUT 600
  SOURCES
    commands_test.cpp
  LIBRARIES keelson::test_support)
add_dependencies(sandbox_commands_test keelson)

keelson_test(sandbox_nodes_test LABEL sandbox TIMEOUT 600
  SOURCES
    nodes_test.cpp
  LIBRARIES keelson::test_support)

keelson_test(sandbox_real_node_test LABEL sandbox TIMEOUT 600
  SOURCES
    real_node_commands_test.cpp
    real_node_test.cpp
  LIBRARIES keelson::test_support)
add_dependencies(sandbox_real_node_test keelson)
