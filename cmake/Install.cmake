# What `cmake --install` installs. No file names the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/keelson)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)

function(keelson_install_layer layer export)
  install(TARGETS keelson_${layer} EXPORT ${export} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY include/keelson/${layer} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/keelson)
endfunction()

foreach(layer IN LISTS keelson_layers)
  keelson_install_layer(${layer} keelsonTargets)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/include/ TYPE INCLUDE)

set_target_properties(keelson_library PROPERTIES EXPORT_NAME keelson)
set_target_properties(keelson-generate PROPERTIES EXPORT_NAME generate)
install(TARGETS keelson_library keelson-generate EXPORT keelsonTargets)
install(EXPORT keelsonTargets NAMESPACE keelson:: DESTINATION ${package_folder})

if(TARGET keelson_etcd)
  keelson_install_layer(etcd keelsonEtcdTargets)
  install(EXPORT keelsonEtcdTargets NAMESPACE keelson:: DESTINATION ${package_folder})
endif()

if(TARGET keelson_scheduler)
  keelson_install_layer(scheduler keelsonSchedulerTargets)
  install(EXPORT keelsonSchedulerTargets NAMESPACE keelson:: DESTINATION ${package_folder})
endif()

if(TARGET keelson_sync)
  keelson_install_layer(sync keelsonSyncTargets)
  install(EXPORT keelsonSyncTargets NAMESPACE keelson:: DESTINATION ${package_folder})
endif()

if(KEELSON_BUILD_SANDBOX)
  keelson_install_layer(sandbox keelsonSandboxTargets)
  install(EXPORT keelsonSandboxTargets NAMESPACE keelson:: DESTINATION ${package_folder})
endif()

if(TARGET keelson_rollout)
  keelson_install_layer(rollout keelsonRolloutTargets)
  install(TARGETS keelson_rollout_plan EXPORT keelsonRolloutTargets)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/rollout/ TYPE INCLUDE)
  install(EXPORT keelsonRolloutTargets NAMESPACE keelson:: DESTINATION ${package_folder})
endif()

if(KEELSON_BUILD_PROGRAMS)
  include(cmake/InstallProgram.cmake)
endif()

configure_file(cmake/keelsonConfig.cmake.in package/keelsonConfig.cmake @ONLY)
# Later versions only add to the API.
write_basic_package_version_file(package/keelsonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(
  FILES
    cmake/KeelsonCrd.cmake
    ${PROJECT_BINARY_DIR}/package/keelsonConfig.cmake
    ${PROJECT_BINARY_DIR}/package/keelsonConfigVersion.cmake
  DESTINATION ${package_folder})

if(KEELSON_BUILD_PROGRAMS AND PROJECT_IS_TOP_LEVEL)
  include(cmake/debian/Package.cmake)
endif()
