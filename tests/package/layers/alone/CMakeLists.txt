# Read once for each program. Imported targets stay in their folder, so it has only what it asks for.
find_package(keelson 0.1 REQUIRED COMPONENTS ${layer})
add_executable(uses-${layer} ${source})
target_link_libraries(uses-${layer} PRIVATE keelson::${layer})
set_target_properties(uses-${layer} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
