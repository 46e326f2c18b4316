target_sources(keelson_cli PRIVATE edge_agent.cpp)
target_link_libraries(keelson_cli PUBLIC keelson::edge_agent)
