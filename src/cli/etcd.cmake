target_sources(keelson_cli PRIVATE etcd.cpp etcd_env.cpp etcd_status.cpp)
target_link_libraries(keelson_cli PUBLIC keelson::etcd)
include(etcd_backup.cmake)
