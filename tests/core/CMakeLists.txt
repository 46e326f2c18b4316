keelson_test(core_test LABEL core
  SOURCES
    process_test.cpp
    json_test.cpp
    kubectl_parity_test.cpp
    names_test.cpp
    quantity_test.cpp
    result_test.cpp
    selector_test.cpp
    system_test.cpp
    text_test.cpp
    time_test.cpp
    wakeup_test.cpp
    yaml_test.cpp
  LIBRARIES keelson::core)

# A sanitizer brings an allocator of its own.
if(NOT KEELSON_SANITIZE)
  keelson_test(heap_test LABEL core SOURCES heap_test.cpp LIBRARIES keelson::core keelson::test_faults)
endif()
