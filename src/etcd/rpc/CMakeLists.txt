target_sources(keelson_etcd PRIVATE client.cpp messages.cpp)
