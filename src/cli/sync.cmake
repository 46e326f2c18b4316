target_sources(keelson_cli PRIVATE sync.cpp sync_clusters.cpp sync_display.cpp sync_status.cpp)
target_link_libraries(keelson_cli PUBLIC keelson::sync)
