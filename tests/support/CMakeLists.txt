function(keelson_support_library name)
  add_library(keelson_${name} STATIC ${ARGN})
  add_library(keelson::${name} ALIAS keelson_${name})
  keelson_compile_options(keelson_${name})
  target_include_directories(keelson_${name} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
endfunction()

# The benchmarks use it too. It must never link the rollout job.
keelson_support_library(capacity_observer capacity_ledger.cpp capacity_observer.cpp)
target_link_libraries(keelson_capacity_observer PUBLIC keelson::client PRIVATE fmt::fmt)

# Apart, so that the network layer's tests need nothing above it.
keelson_support_library(test_faults eventually.cpp fault_proxy.cpp tcp_server.cpp)
target_compile_options(keelson_test_faults PRIVATE -O0)
target_link_libraries(keelson_test_faults PUBLIC Threads::Threads GTest::gtest)

keelson_support_library(test_support cluster.cpp)
target_compile_options(keelson_test_support PRIVATE -O0)
target_link_libraries(keelson_test_support PUBLIC keelson::sandbox keelson::test_faults)
