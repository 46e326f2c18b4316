keelson_test(cache_test LABEL cache TIMEOUT 600
  SOURCES
    cache_test.cpp
    cluster_test.cpp
    packing_test.cpp
    references_test.cpp
    watcher_test.cpp
  LIBRARIES keelson::cache keelson::test_support)
