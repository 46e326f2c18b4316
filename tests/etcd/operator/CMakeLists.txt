keelson_test(etcd_plan_test LABEL etcd
  SOURCES model.cpp model_operator.cpp planner_property_test.cpp planner_test.cpp spec_test.cpp
          news_test.cpp refusals_test.cpp status_test.cpp unanswered_test.cpp
  LIBRARIES keelson::etcd)
keelson_test(etcd_operator_test LABEL etcd TIMEOUT 900
  SOURCES changes_test.cpp healing_test.cpp upkeep_test.cpp
  LIBRARIES keelson::etcd_fixture)
keelson_program(etcd_mortal_operator SOURCES mortal_operator.cpp LIBRARIES keelson::etcd)
add_dependencies(etcd_operator_test etcd_mortal_operator)
