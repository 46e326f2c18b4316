target_sources(keelson_cli PRIVATE etcd_backup.cpp etcd_files.cpp)
