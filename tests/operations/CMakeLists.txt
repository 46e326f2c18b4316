keelson_test(operations_test LABEL operations TIMEOUT 600
  SOURCES
    doctor_test.cpp
    judgement_test.cpp
    monitoring_test.cpp
    part_test.cpp
    promql.cpp
  LIBRARIES keelson::cli keelson::test_support)
add_dependencies(operations_test keelson)
