keelson_library(core
  SOURCES
    process.cpp
    result.cpp
    signals.cpp
    spawn.cpp
  PUBLIC tl::expected Threads::Threads
  PRIVATE fmt::fmt)
