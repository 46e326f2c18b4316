target_sources(keelson_cli PRIVATE edge.cpp edge_status.cpp)
target_link_libraries(keelson_cli PUBLIC keelson::edge_identity)
include(edge_hub.cmake)
include(edge_agent.cmake)
