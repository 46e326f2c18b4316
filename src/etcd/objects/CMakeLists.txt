target_sources(keelson_etcd PRIVATE definitions.cpp)
