keelson_program(greeter SOURCES greeter.cpp LIBRARIES keelson::runtime)
keelson_program(watch-pods SOURCES watch_pods.cpp LIBRARIES keelson::cache)
keelson_program(webhook SOURCES webhook.cpp LIBRARIES keelson::runtime)
