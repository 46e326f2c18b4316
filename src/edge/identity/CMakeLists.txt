add_library(keelson_edge_identity INTERFACE)
add_library(keelson::edge_identity ALIAS keelson_edge_identity)
target_link_libraries(keelson_edge_identity INTERFACE keelson::edge_link keelson::cache)
