target_sources(keelson_cli PRIVATE query.cpp query_history.cpp query_output.cpp serve.cpp)
target_link_libraries(keelson_cli PUBLIC keelson::sync_serve)
