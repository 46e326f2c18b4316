target_sources(keelson_cli PRIVATE query.cpp serve.cpp)
