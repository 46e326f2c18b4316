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
