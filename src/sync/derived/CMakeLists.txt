target_sources(keelson_sync PRIVATE computed.cpp export_service.cpp ip_pools.cpp sources.cpp)
