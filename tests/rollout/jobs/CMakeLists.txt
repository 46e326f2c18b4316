keelson_test(job_decisions_test LABEL rollout
  SOURCES inheritance_test.cpp worker_plan_test.cpp
  LIBRARIES keelson::rollout)
target_include_directories(job_decisions_test PRIVATE ${PROJECT_SOURCE_DIR}/src/rollout)

keelson_test(jobs_test LABEL rollout TIMEOUT 900
  SOURCES
    ../data/programs.cpp
    job_fixture.cpp
    kube_sharding.cpp
    lone_worker_test.cpp
    takeover_test.cpp
    carbon_job_test.cpp
  LIBRARIES rollout_fixture)
