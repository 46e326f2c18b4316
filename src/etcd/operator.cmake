target_sources(keelson_etcd PRIVATE
  acceptance.cpp controller.cpp fittings.cpp gauges.cpp observe.cpp pass.cpp spec.cpp status.cpp
  steps.cpp stored.cpp)
