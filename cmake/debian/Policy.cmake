# Run by cpack on the staged tree: what Debian asks for beyond `cmake --install`.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(root ${CPACK_TEMPORARY_DIRECTORY})
set(usr ${root}${CPACK_PACKAGING_INSTALL_PREFIX})
set(doc ${usr}/share/doc/keelson)

file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
# Until Debian 13, packages put their units here.
file(MAKE_DIRECTORY ${root}/lib)
file(RENAME ${usr}/lib/systemd ${root}/lib/systemd)

# These are compiled in, and their licences ask that their notices go with a binary.
file(COPY_FILE ${CMAKE_CURRENT_LIST_DIR}/copyright ${doc}/copyright)
foreach(package IN ITEMS libcli11-dev libprotozero-dev)
  set(notice /usr/share/doc/${package}/copyright)
  if(EXISTS ${notice})
    file(READ ${notice} text)
    file(APPEND ${doc}/copyright "\n==== ${package} ====\n\n${text}")
  else()
    message(WARNING "${notice} is missing, so the package lacks that notice. Don't pass it on.")
  endif()
endforeach()

execute_process(COMMAND sh -c [[date --utc --rfc-email --date="@${SOURCE_DATE_EPOCH:-$(date +%s)}"]]
  OUTPUT_VARIABLE date COMMAND_ERROR_IS_FATAL ANY)
file(WRITE ${doc}/changelog "keelson (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Built from the source, whose git history lists the changes.

 -- ${CPACK_DEBIAN_PACKAGE_MAINTAINER}  ${date}")
execute_process(COMMAND gzip -9n ${doc}/changelog COMMAND_ERROR_IS_FATAL ANY)

# Whatever the builder's umask is.
execute_process(COMMAND chmod -R u=rwX,go=rX ${root} COMMAND_ERROR_IS_FATAL ANY)
