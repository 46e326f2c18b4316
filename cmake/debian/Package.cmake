# The Debian package, which `cpack` makes in a finished build folder. docs/install.md describes it.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/Packager.cmake)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/Policy.cmake)
set(CPACK_STRIP_FILES ON)

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "control-plane toolkit for Kubernetes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION [[
The keelson program rolls sharded services in place, operates etcd clusters,
mirrors clusters into SQL, keeps edge nodes running without an uplink, and
runs one manifest on Kubernetes, Nomad or Docker Compose.

The package also holds the headers, static libraries and CMake files of the
C++ library that it is built on: a client, informers and a controller runtime.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  ${CMAKE_CURRENT_LIST_DIR}/postinst ${CMAKE_CURRENT_LIST_DIR}/prerm ${CMAKE_CURRENT_LIST_DIR}/postrm)

# Only what the program loads is required. What keelsonConfig.cmake looks for is recommended: apt
# installs that unless it is told not to, as on an edge node.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(recommended
  ca-certificates libexpected-dev libfmt-dev libnghttp2-dev libpq-dev libsimdjson-dev
  libsqlite3-dev libssl-dev libxxhash-dev libyaml-dev pkgconf prometheus-cpp-dev zlib1g-dev)
list(JOIN recommended ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, cmake (>= 3.25), g++ (>= 4:12), make")

include(CPack)
