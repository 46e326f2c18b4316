keelson_test(cli_test LABEL cli
  SOURCES
    command_test.cpp
    description_test.cpp
    progress_picture_test.cpp
    terminal_test.cpp
  LIBRARIES keelson::cli)

keelson_test(kube_commands_test LABEL cli TIMEOUT 600
  SOURCES
    kube_reading_test.cpp
    kube_writing_test.cpp
    mistakes_test.cpp
  LIBRARIES keelson::test_support)
add_dependencies(kube_commands_test keelson)
