keelson_library(sandbox
  SOURCES
    audit.cpp
    background.cpp
    cluster.cpp
    components.cpp
    credentials.cpp
    folder.cpp
    programs.cpp
  PUBLIC keelson::core
  PRIVATE keelson::net fmt::fmt)
