keelson_test(certificates_test LABEL net
  SOURCES
    certificates_test.cpp
    crypto_test.cpp
    listen_address_test.cpp
  LIBRARIES keelson::net OpenSSL::Crypto)

keelson_test(net_test LABEL net
  SOURCES
    http1_client_test.cpp
    http2_client_test.cpp
    http2_server_test.cpp
    http_server_test.cpp
    proxy_test.cpp
    tls_test.cpp
    url_test.cpp
  LIBRARIES keelson::net keelson::test_faults OpenSSL::SSL)
