keelson_library(net
  SOURCES
    certificates.cpp
  PUBLIC keelson::core
  PRIVATE OpenSSL::Crypto)
