keelson_test(scheduler_compose_test LABEL scheduler
  SOURCES endpoint_test.cpp protocol_test.cpp render_test.cpp steps_test.cpp
  LIBRARIES keelson::scheduler keelson::net keelson::test_faults)

keelson_test(scheduler_docker_test LABEL scheduler TIMEOUT 600
  SOURCES native_test.cpp pods_test.cpp workloads_test.cpp
  LIBRARIES keelson::scheduler keelson::test_backends keelson::test_faults)

foreach(test IN ITEMS scheduler_compose_test scheduler_docker_test)
  target_include_directories(${test} PRIVATE ${PROJECT_SOURCE_DIR}/src/scheduler)
endforeach()
