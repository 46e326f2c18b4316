foreach(part IN ITEMS backends compose model)
  add_subdirectory(${part})
endforeach()
