# <keelson/rollout/v1.h>, generated as keelson_add_crd would, but beside the other public headers.
set(root ${PROJECT_BINARY_DIR}/generated/rollout)
add_custom_command(
  OUTPUT ${root}/keelson/rollout/v1.h
  COMMAND keelson-generate crd keelson::rollout ${root}/keelson/rollout/v1.h ${definitions}
  DEPENDS keelson-generate ${definitions}
  COMMENT "Generating views and builders of the rollout kinds"
  VERBATIM)
add_custom_target(keelson_rollout_views DEPENDS ${root}/keelson/rollout/v1.h)
add_dependencies(keelson_rollout keelson_rollout_views)
add_dependencies(keelson_generated_headers keelson_rollout_views)
target_include_directories(keelson_rollout PUBLIC $<BUILD_INTERFACE:${root}>)

target_sources(keelson_rollout PRIVATE operations.cpp pod_merge.cpp)
