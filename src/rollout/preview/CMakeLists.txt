target_sources(keelson_rollout PRIVATE
  dry_runs.cpp
  preview.cpp
  rehearsal.cpp
  situation.cpp)
