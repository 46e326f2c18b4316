keelson_test(sync_serve_test LABEL sync TIMEOUT 600
  SOURCES
    access_test.cpp
    browser.cpp
    kubectl_test.cpp
    page_test.cpp
    query_test.cpp
    reading_test.cpp
    small_mirror.cpp
    watch_test.cpp
  LIBRARIES keelson::sync_serve keelson::test_support sync_store_fixture)
add_dependencies(sync_serve_test keelson)

keelson_test(sync_serve_cluster_test LABEL sync TIMEOUT 600
  SOURCES parity_test.cpp
  LIBRARIES keelson::test_support)
add_dependencies(sync_serve_cluster_test keelson)
