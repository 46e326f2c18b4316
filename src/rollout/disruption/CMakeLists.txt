target_sources(keelson_rollout PRIVATE
  budgets.cpp
  departure.cpp
  evictions.cpp
  finalizer.cpp
  teardown.cpp)
