# `cpack`, in a build folder, makes a Debian package of all that an install has.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The horolog project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Timers, channels, cron schedules and durable jobs for C++ and C, and the horolog command.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/src/cron ${PROJECT_BINARY_DIR}/src/durable)

# Whoever links a static library needs its dependencies' development files too.
set(debian_liburing liburing-dev)
set(debian_absl libabsl-dev)
set(debian_SQLite3 libsqlite3-dev)
set(debian_PostgreSQL libpq-dev)
set(depends "")
foreach(dependency IN LISTS static_dependencies)
  list(APPEND depends ${debian_${dependency}})
endforeach()
if(TARGET horolog-cron)
  list(APPEND depends tzdata)
endif()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

include(CPack)
