# The unity build. Most of a file's time goes into the headers and templates that its neighbours use
# too, so a target's sources are compiled in batches.

# More would save little, and leave a core idle while the last batch compiles.
set(keelson_largest_batch 22)

# Call it once every target has all its sources. CMake leaves out those with flags of their own.
function(keelson_batch_sources)
  # Whoever sets CMake's own variable has decided for every target.
  if(NOT KEELSON_UNITY_BUILD OR DEFINED CMAKE_UNITY_BUILD)
    return()
  endif()
  get_property(targets GLOBAL PROPERTY keelson_targets)
  foreach(target IN LISTS targets)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(LENGTH sources count)
    if(count GREATER 1)
      math(EXPR batches "(${count} + ${keelson_largest_batch} - 1) / ${keelson_largest_batch}")
      math(EXPR size "(${count} + ${batches} - 1) / ${batches}")
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${size})
      # GCC takes an included source for a header, whose classes mustn't hold file-local types.
      target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    endif()
  endforeach()
endfunction()

# keelson_compile_alone(SOURCE...), in the folder that declares the target, is for files whose
# third-party headers define macros with ordinary names, which would reach the rest of the batch.
function(keelson_compile_alone)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
