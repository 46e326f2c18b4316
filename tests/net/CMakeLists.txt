keelson_test(certificates_test LABEL net
  SOURCES
    certificates_test.cpp
  LIBRARIES keelson::net OpenSSL::Crypto)
