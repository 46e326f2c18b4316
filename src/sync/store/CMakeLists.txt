foreach(name IN ITEMS 1-tables 1-sqlite 1-postgres)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/schema/${name}.sql)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/schema/${name}.inc
    CONTENT "R\"sql(@text@)sql\"\n" @ONLY)
endforeach()
target_include_directories(keelson_sync PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

target_sources(keelson_sync PRIVATE
  batch_writer.cpp
  catalog.cpp
  database.cpp
  delta.cpp
  encoder.cpp
  find.cpp
  history.cpp
  object_json.cpp
  postgres.cpp
  registry.cpp
  retention.cpp
  schema.cpp
  selection.cpp
  sql_reader.cpp
  sql_store.cpp
  sqlite.cpp
  tags.cpp
  texts.cpp)
