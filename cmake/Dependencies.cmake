# What the library needs. A job finds its own in its own folder. What is linked, and not only
# included, must also be in keelsonConfig.cmake.in. All of it is in scripts/setup.sh.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(simdjson REQUIRED)
find_package(tl-expected REQUIRED)
find_path(KEELSON_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

# The prefix keeps these apart from a user's own PkgConfig::yaml.
pkg_check_modules(keelson_nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(keelson_prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(keelson_xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(keelson_yaml REQUIRED IMPORTED_TARGET yaml-0.1)

include_directories(SYSTEM ${KEELSON_PROTOZERO_INCLUDE_DIR})
