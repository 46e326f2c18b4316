# The program and what goes with it. They are a component of their own, so that the library
# installs without the program having been built.

block()
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
  install(TARGETS keelson)

  set(scripts src/cli/completion/keelson)
  set(data ${CMAKE_INSTALL_DATADIR})
  install(FILES ${scripts}.bash DESTINATION ${data}/bash-completion/completions RENAME keelson)
  install(FILES ${scripts}.fish DESTINATION ${data}/fish/vendor_completions.d)
  install(FILES ${scripts}.zsh DESTINATION ${data}/zsh/site-functions RENAME _keelson)

  # systemd looks in lib/, whatever the platform's folder for libraries is.
  install(FILES deploy/keelson-edge-agent.service DESTINATION lib/systemd/system)

  # Laid out as in the checkout, so that the manual's links and commands hold.
  set(manual ${data}/doc/keelson)
  install(FILES README.md DESTINATION ${manual})
  install(DIRECTORY deploy docs examples DESTINATION ${manual})
endblock()
