keelson_program(scheduler-benchmark SOURCES scheduler_benchmark.cpp
  LIBRARIES keelson::test_backends keelson::test_faults fmt::fmt)
# It measures other programs, and only waits itself.
target_compile_options(scheduler-benchmark PRIVATE -O0)
add_dependencies(scheduler-benchmark keelson)

# A small run keeps it working, and checks the limit of requests. Its times mean nothing.
add_test(NAME scheduler_benchmark COMMAND scheduler-benchmark --workloads 15 --rounds 1)
set_tests_properties(scheduler_benchmark PROPERTIES SKIP_RETURN_CODE 77)
keelson_schedule_tests(scheduler_benchmark LABEL scheduler)
add_dependencies(tests_scheduler scheduler-benchmark)
