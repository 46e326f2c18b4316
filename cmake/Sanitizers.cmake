# What KEELSON_SANITIZE adds. scripts/check sets it, and reads the reports.

if(NOT KEELSON_SANITIZE)
  return()
elseif(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "KEELSON_SANITIZE needs Clang. Configure a new folder with CXX=clang++-19.")
elseif(KEELSON_SANITIZE STREQUAL "address")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  # Bounds and emptiness in the standard library, which AddressSanitizer alone often can't see.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(KEELSON_SANITIZE STREQUAL "thread")
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
else()
  message(FATAL_ERROR "KEELSON_SANITIZE is '${KEELSON_SANITIZE}', but must be address or thread.")
endif()
add_compile_options(-gline-tables-only -fno-omit-frame-pointer)
