pkg_check_modules(keelson_zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)

keelson_library(edge_link
  SOURCES
    codec.cpp
    compression.cpp
    connection.cpp
    dialler.cpp
    frames.cpp
    listener.cpp
    poller.cpp
    sockets.cpp
    tls.cpp
  PUBLIC keelson::api keelson::net
  PRIVATE OpenSSL::Crypto OpenSSL::SSL PkgConfig::keelson_zstd)
target_include_directories(keelson_edge_link PUBLIC ${PROJECT_SOURCE_DIR}/src/edge)
