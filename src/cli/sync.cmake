target_sources(keelson_cli PRIVATE sync.cpp)
target_link_libraries(keelson_cli PUBLIC keelson::sync)
