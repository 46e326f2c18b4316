keelson_test(edge_link_test LABEL edge
  SOURCES
    connection_test.cpp
    frames_test.cpp
    record_test.cpp
  LIBRARIES keelson::edge_identity keelson::test_faults)

keelson_test(edge_identity_test LABEL edge
  SOURCES
    commands_test.cpp
    enrolment_test.cpp
  LIBRARIES keelson::edge_identity keelson::test_support)
add_dependencies(edge_identity_test keelson)

keelson_test(edge_power_cut_test LABEL edge TIMEOUT 900
  SOURCES
    power_cut_test.cpp
  LIBRARIES keelson::edge_test_hub keelson::test_support)
add_dependencies(edge_power_cut_test keelson)
