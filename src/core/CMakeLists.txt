keelson_library(core
  SOURCES
    result.cpp
  PUBLIC tl::expected Threads::Threads
  PRIVATE fmt::fmt)
