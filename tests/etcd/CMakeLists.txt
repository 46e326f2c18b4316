foreach(part IN ITEMS fixture members operator backup)
  add_subdirectory(${part})
endforeach()
