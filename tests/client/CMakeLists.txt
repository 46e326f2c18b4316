keelson_test(client_test LABEL client
  SOURCES
    batch_test.cpp
    broken_replies_test.cpp
    config_test.cpp
    credentials_test.cpp
    decoders_test.cpp
    requests_test.cpp
  LIBRARIES keelson::client keelson::test_faults)

keelson_test(client_cluster_test LABEL client TIMEOUT 600
  SOURCES
    authentication_test.cpp
    definitions_test.cpp
    editing_test.cpp
    field_selector_test.cpp
    logs_test.cpp
    network_faults_test.cpp
    observing_test.cpp
    strained_server_test.cpp
    verbs_test.cpp
  LIBRARIES keelson::client keelson::test_support)
