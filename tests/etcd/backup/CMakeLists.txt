keelson_test(etcd_backup_test LABEL etcd
  SOURCES archive_test.cpp jobs_test.cpp s3_test.cpp schedule_test.cpp
  LIBRARIES keelson::etcd)

keelson_test(etcd_backup_cluster_test LABEL etcd TIMEOUT 900
  SOURCES backup_cluster_test.cpp restore_cluster_test.cpp surroundings.cpp
  LIBRARIES keelson::etcd_fixture)
