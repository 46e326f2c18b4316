keelson_test(cli_test LABEL cli
  SOURCES
    command_test.cpp
    progress_picture_test.cpp
    terminal_test.cpp
  LIBRARIES keelson::cli)
