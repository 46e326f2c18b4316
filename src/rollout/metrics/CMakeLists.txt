target_sources(keelson_rollout PRIVATE
  rollout_metrics.cpp
  scopes.cpp
  series.cpp
  write_report.cpp)
