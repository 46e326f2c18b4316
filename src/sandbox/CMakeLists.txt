keelson_library(sandbox
  SOURCES
    audit.cpp
    background.cpp
    behaviour.cpp
    cluster.cpp
    components.cpp
    container.cpp
    credentials.cpp
    fixture.cpp
    folder.cpp
    heartbeat.cpp
    images.cpp
    nodes.cpp
    pod.cpp
    programs.cpp
    volumes.cpp
  PUBLIC keelson::client
  PRIVATE keelson::runtime fmt::fmt)
