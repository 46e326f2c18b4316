keelson_library(cache
  SOURCES
    base_pool.cpp
    change_queue.cpp
    delta.cpp
    dispatcher.cpp
    informer.cpp
    list_watch.cpp
    packed.cpp
    store.cpp
    sync_state.cpp
    watcher.cpp
  PUBLIC keelson::client)
