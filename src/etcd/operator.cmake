target_sources(keelson_etcd PRIVATE)
