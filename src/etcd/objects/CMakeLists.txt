target_sources(keelson_etcd PRIVATE
  blueprint.cpp
  flags.cpp
  install.cpp
  pods.cpp
  surroundings.cpp)
