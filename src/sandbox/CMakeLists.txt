keelson_library(sandbox
  SOURCES
    audit.cpp
    background.cpp
    behaviour.cpp
    cluster.cpp
    components.cpp
    container.cpp
    credentials.cpp
    folder.cpp
    images.cpp
    pod.cpp
    programs.cpp
  PUBLIC keelson::client
  PRIVATE fmt::fmt)
