target_link_libraries(keelson_cli PUBLIC keelson::scheduler)
target_sources(keelson_cli PRIVATE
  backend_flags.cpp kube/neutral.cpp kube/neutral_events.cpp kube/neutral_rows.cpp)
