target_sources(keelson_etcd PRIVATE
  blueprint.cpp
  flags.cpp
  pods.cpp
  surroundings.cpp)
