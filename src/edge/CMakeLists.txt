# A library for each part. Their headers are private to the program: "link/messages.h".
foreach(part IN ITEMS link identity hub agent)
  add_subdirectory(${part})
endforeach()
