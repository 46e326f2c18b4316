foreach(part IN ITEMS link hub agent)
  add_subdirectory(${part})
endforeach()
