keelson_library(core
  SOURCES
    backoff.cpp
    clock.cpp
    file.cpp
    hash.cpp
    int_or_string.cpp
    json.cpp
    json_dump.cpp
    json_parse.cpp
    key.cpp
    log.cpp
    merge_patch.cpp
    process.cpp
    quantity.cpp
    result.cpp
    selector.cpp
    signals.cpp
    spawn.cpp
    text.cpp
    time.cpp
    utf8.cpp
    yaml.cpp
    yaml_reader.cpp
    yaml_scalar.cpp
    yaml_writer.cpp
  PUBLIC tl::expected Threads::Threads
  PRIVATE fmt::fmt simdjson::simdjson PkgConfig::xxhash PkgConfig::yaml)
