keelson_library(cache
  SOURCES
    base_pool.cpp
    change_queue.cpp
    delta.cpp
    dispatcher.cpp
    event_stream.cpp
    informer.cpp
    intake.cpp
    label_codec.cpp
    list_watch.cpp
    packed.cpp
    store.cpp
    sync_state.cpp
    transform.cpp
    watcher.cpp
  PUBLIC keelson::client)
