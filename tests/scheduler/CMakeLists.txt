foreach(part IN ITEMS backends commands compose model)
  add_subdirectory(${part})
endforeach()
