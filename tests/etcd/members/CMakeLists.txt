keelson_test(etcd_objects_test LABEL etcd
  SOURCES objects_test.cpp rotation_test.cpp
  LIBRARIES keelson::etcd)

keelson_test(etcd_client_test LABEL etcd
  SOURCES client_test.cpp definition_test.cpp
  LIBRARIES keelson::etcd_fixture)

keelson_test(etcd_security_test LABEL etcd TIMEOUT 900
  SOURCES adoption_test.cpp security_test.cpp
  LIBRARIES keelson::etcd_fixture)
