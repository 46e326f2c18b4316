keelson_program(greeter SOURCES greeter.cpp LIBRARIES keelson::runtime)
keelson_program(watch-pods SOURCES watch_pods.cpp LIBRARIES keelson::cache)
keelson_program(webhook SOURCES webhook.cpp LIBRARIES keelson::runtime)
keelson_program(list-pods SOURCES list_pods.cpp LIBRARIES keelson::client)
keelson_program(shard-server SOURCES shard_server.cpp LIBRARIES keelson::net)
keelson_program(folder-store SOURCES folder_store.cpp LIBRARIES keelson::sync)

# A project of its own, which docs/tutorial.md builds outside this tree.
add_subdirectory(website)
keelson_compile_options(website-operator)
keelson_compile_options(website-check)
set_property(GLOBAL APPEND PROPERTY keelson_programs website-operator)
add_dependencies(keelson_generated_headers website_api_header)

keelson_program(rollout-api SOURCES rollout_api.cpp LIBRARIES keelson::rollout)
