target_link_libraries(keelson_cli PUBLIC keelson::scheduler)
