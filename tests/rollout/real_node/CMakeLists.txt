keelson_test(rollout_real_node_test LABEL rollout TIMEOUT 900
  SOURCES traffic.cpp traffic_test.cpp
  LIBRARIES keelson::test_support keelson::capacity_observer)
add_dependencies(rollout_real_node_test keelson shard-server)
