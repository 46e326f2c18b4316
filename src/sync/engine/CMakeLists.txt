target_sources(keelson_sync PRIVATE
  choice.cpp
  cluster_run.cpp
  follower.cpp
  kubernetes.cpp
  mirror.cpp
  pipeline.cpp
  read_mark.cpp
  redaction.cpp
  succession.cpp)
