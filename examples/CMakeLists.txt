keelson_program(watch-pods SOURCES watch_pods.cpp LIBRARIES keelson::cache)
