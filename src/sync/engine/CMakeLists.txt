target_sources(keelson_sync PRIVATE redaction.cpp)
