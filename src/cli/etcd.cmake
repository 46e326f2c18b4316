target_link_libraries(keelson_cli PUBLIC keelson::etcd)
include(etcd_backup.cmake)
