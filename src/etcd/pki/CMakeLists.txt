target_sources(keelson_etcd PRIVATE keeper.cpp rotation.cpp secrets.cpp x509.cpp)
