target_sources(keelson_cli PRIVATE completion/candidates.cpp completion/scripts.cpp)

# The program carries the scripts, for those who have it without the package.
foreach(shell IN ITEMS bash fish zsh)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/completion/keelson.${shell})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(READ ${script} text)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/completion/completion_${shell}.inc
    CONTENT "R\"script(@text@)script\"\n" @ONLY)
endforeach()
set_source_files_properties(completion/scripts.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/completion)
