keelson_test(watch_pods_test LABEL examples
  SOURCES watch_pods_test.cpp
  LIBRARIES keelson::test_support)
add_dependencies(watch_pods_test watch-pods)
keelson_test(greeter_test LABEL examples TIMEOUT 600
  SOURCES greeter_test.cpp webhook_test.cpp
  LIBRARIES keelson::test_support)
add_dependencies(greeter_test greeter webhook)
keelson_test(website_test LABEL examples
  SOURCES list_pods_test.cpp website_test.cpp
  LIBRARIES keelson::test_support)
add_dependencies(website_test list-pods website-operator website-check)
