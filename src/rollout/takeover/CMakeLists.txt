target_sources(keelson_rollout PRIVATE finalizer_sweep.cpp inheritance.cpp spelling.cpp takeover.cpp)
