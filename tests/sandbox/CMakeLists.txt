keelson_test(sandbox_cluster_test LABEL sandbox
  SOURCES
    cluster_test.cpp
  LIBRARIES keelson::test_support)

keelson_test(sandbox_pod_test LABEL sandbox
  SOURCES
    pod_test.cpp
  LIBRARIES keelson::sandbox)
