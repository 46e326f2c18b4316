set(table ${PROJECT_SOURCE_DIR}/schema/kubernetes.txt)
set(readers ${CMAKE_CURRENT_BINARY_DIR}/generated/read_views.cpp)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${readers}
  COMMAND write-view-readers ${table} ${readers}
  DEPENDS write-view-readers ${table}
  VERBATIM)

keelson_add_crd(gadget_api FILES data/gadgets.yaml NAMESPACE gadgets)
keelson_add_crd(sharding_api FILES ${PROJECT_SOURCE_DIR}/deploy/crds.yaml NAMESPACE sharding)
add_dependencies(keelson_generated_headers gadget_api_header sharding_api_header)

keelson_test(api_test LABEL api
  SOURCES
    builder_test.cpp
    conversion_test.cpp
    custom_test.cpp
    json_scanner_test.cpp
    json_tree_test.cpp
    object_test.cpp
    real_change_test.cpp
    ${readers}
  LIBRARIES gadget_api sharding_api keelson::runtime keelson::test_support)
add_dependencies(api_test keelson-schema)
