foreach(part IN ITEMS compose model)
  add_subdirectory(${part})
endforeach()
