keelson_test(deploy_test LABEL deploy TIMEOUT 900
  SOURCES chart_test.cpp helm.cpp release.cpp release_test.cpp store_variable_test.cpp
  LIBRARIES keelson::test_support keelson::sync_store_fixture)
add_dependencies(deploy_test keelson shard-server)
