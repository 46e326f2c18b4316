# Read each time that cpack runs. The maintainer is whoever builds the package, and is named as for
# Debian's own tools.

if(NOT CPACK_DEBIAN_PACKAGE_MAINTAINER)
  set(CPACK_DEBIAN_PACKAGE_MAINTAINER "$ENV{DEBFULLNAME}")
  if(NOT CPACK_DEBIAN_PACKAGE_MAINTAINER)
    set(CPACK_DEBIAN_PACKAGE_MAINTAINER "Local build")
  endif()
  set(address "$ENV{DEBEMAIL}")
  if(NOT address)
    set(address root@localhost)
  endif()
  string(APPEND CPACK_DEBIAN_PACKAGE_MAINTAINER " <${address}>")
endif()
