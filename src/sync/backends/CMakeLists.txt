target_sources(keelson_sync PRIVATE backend_exports.cpp backend_source.cpp)
target_link_libraries(keelson_sync PUBLIC keelson::scheduler)
