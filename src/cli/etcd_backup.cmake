target_sources(keelson_cli PRIVATE)
