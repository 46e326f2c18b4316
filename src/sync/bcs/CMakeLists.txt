target_sources(keelson_sync PRIVATE endpoint.cpp ip_service.cpp layout.cpp storage.cpp tables.cpp)
