# How Keelson's own libraries and programs are declared.

function(keelson_compile_options target)
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  else()
    # Inside a user's project, our code must not trip their warnings, and only what they link or
    # install gets built.
    target_compile_options(${target} PRIVATE -w)
    set_target_properties(${target} PROPERTIES
      SYSTEM ON EXCLUDE_FROM_ALL $<NOT:$<BOOL:${KEELSON_INSTALL}>>)
  endif()
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections
    # GCC 12 reports both inside correct uses of std::string and std::optional.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>
    # Clang 19 reports libstdc++ 12's own code behind std::stable_sort.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
    $<$<BOOL:${KEELSON_WERROR}>:-Werror>)
  target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--as-needed)
  set_property(GLOBAL APPEND PROPERTY keelson_targets ${target})
endfunction()

# Gives a target an include root that holds one folder and nothing else. A target then sees only
# the headers of what it links, so an include that points up a layer doesn't compile.
function(keelson_expose_headers target scope folder as)
  set(root ${PROJECT_BINARY_DIR}/layers/${target}/${scope})
  cmake_path(GET as PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${folder} ${root}/${as} SYMBOLIC)
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${root}>)
endfunction()

# keelson_library(NAME SOURCES ... [PUBLIC libs...] [PRIVATE libs...]) makes keelson::NAME, whose
# public headers are include/keelson/NAME/.
function(keelson_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  set(target keelson_${name})
  add_library(${target} STATIC ${arg_SOURCES})
  add_library(keelson::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  keelson_compile_options(${target})
  if(KEELSON_SANITIZE STREQUAL "address")
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
  if(EXISTS ${PROJECT_SOURCE_DIR}/include/keelson/${name})
    keelson_expose_headers(${target} PUBLIC
      ${PROJECT_SOURCE_DIR}/include/keelson/${name} keelson/${name})
  endif()
endfunction()

# keelson_program(NAME SOURCES ... LIBRARIES ...) makes bin/NAME.
function(keelson_program name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  keelson_compile_options(${name})
  set_property(GLOBAL APPEND PROPERTY keelson_programs ${name})
endfunction()
