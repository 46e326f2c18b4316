target_sources(keelson_etcd PRIVATE
  chores.cpp membership.cpp planner.cpp recovery.cpp restarts.cpp space.cpp survey.cpp version.cpp)
