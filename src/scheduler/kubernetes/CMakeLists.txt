target_sources(keelson_scheduler PRIVATE kubernetes.cpp settings.cpp)
