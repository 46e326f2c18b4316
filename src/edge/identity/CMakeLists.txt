keelson_library(edge_identity
  SOURCES
    authority.cpp
    credentials.cpp
    enrolment.cpp
    entrance.cpp
    issuer.cpp
    join.cpp
    link_report.cpp
    record.cpp
    reporter.cpp
    token.cpp
    uplink.cpp
  PUBLIC keelson::edge_link keelson::cache
  PRIVATE OpenSSL::Crypto)
