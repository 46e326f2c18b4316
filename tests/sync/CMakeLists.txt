foreach(part IN ITEMS store engine serve)
  add_subdirectory(${part})
endforeach()
