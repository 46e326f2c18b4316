target_sources(keelson_rollout PRIVATE
  book.cpp
  directory.cpp
  publisher.cpp
  publishing.cpp
  routing.cpp
  selection.cpp
  slice_registry.cpp
  slices.cpp)
