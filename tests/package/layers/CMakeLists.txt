# A small program for each public layer, as a user of this release might have written it. Every later
# release must compile and run them as they are: add programs, and never edit one. They end in .cc
# so that a later formatter or linter asks for no change either.
cmake_minimum_required(VERSION 3.25)
project(layers LANGUAGES CXX)

file(GLOB sources *.cc)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM layer)
  add_subdirectory(alone ${layer})
endforeach()
