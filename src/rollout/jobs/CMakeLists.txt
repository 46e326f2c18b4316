target_sources(keelson_rollout PRIVATE
  job_controller.cpp
  job_plan.cpp
  jobs.cpp
  lone_status.cpp
  worker_controller.cpp
  worker_plan.cpp
  worker_record.cpp
  worker_spec.cpp
  worker_survey.cpp
  worker_writes.cpp)
