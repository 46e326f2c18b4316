keelson_library(net
  SOURCES
    call.cpp
    certificates.cpp
    connection.cpp
    crypto.cpp
    dialer.cpp
    event_loop.cpp
    grpc.cpp
    http1.cpp
    http1_connection.cpp
    http2_connection.cpp
    http_client.cpp
    http_server.cpp
    http2_server.cpp
    http2_server_connection.cpp
    listen_address.cpp
    pool.cpp
    proxy_options.cpp
    server_connection.cpp
    socket.cpp
    tls_context.cpp
    transport.cpp
    url.cpp
  PUBLIC keelson::core
  PRIVATE $<BUILD_INTERFACE:Boost::headers> OpenSSL::Crypto OpenSSL::SSL PkgConfig::keelson_nghttp2)
