keelson_library(client
  SOURCES
    attempts.cpp
    batch.cpp
    chunk_input.cpp
    client.cpp
    config.cpp
    credentials.cpp
    definitions.cpp
    discovery.cpp
    envelope.cpp
    event_decoder.cpp
    exec_plugin.cpp
    field_selector.cpp
    finalizers.cpp
    impersonation.cpp
    kubeconfig.cpp
    list.cpp
    list_decoder.cpp
    logs.cpp
    object_events.cpp
    operation.cpp
    patch_builder.cpp
    session.cpp
    status.cpp
    wait.cpp
    watch.cpp
    write.cpp
    write_queue.cpp
  PUBLIC keelson::api keelson::net
  PRIVATE fmt::fmt)
set_property(SOURCE session.cpp PROPERTY COMPILE_DEFINITIONS KEELSON_VERSION="${PROJECT_VERSION}")
