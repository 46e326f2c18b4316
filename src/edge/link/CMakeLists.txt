add_library(keelson_edge_link INTERFACE)
add_library(keelson::edge_link ALIAS keelson_edge_link)
target_link_libraries(keelson_edge_link INTERFACE keelson::api keelson::net)
target_include_directories(keelson_edge_link INTERFACE ${PROJECT_SOURCE_DIR}/src/edge)
