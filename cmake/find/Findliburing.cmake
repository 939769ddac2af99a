# Defines liburing::liburing. Debian ships no CMake package for it. Installed too, for users of a static horolog.
find_path(liburing_INCLUDE_DIR liburing.h)
find_library(liburing_LIBRARY uring)

# IORING_TIMEOUT_BOOTTIME came with 2.1, which has no macro for its version.
if(liburing_INCLUDE_DIR)
  file(STRINGS ${liburing_INCLUDE_DIR}/liburing/io_uring.h liburing_IS_2_1_OR_LATER REGEX "IORING_TIMEOUT_BOOTTIME")
endif()
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(liburing REQUIRED_VARS liburing_LIBRARY liburing_INCLUDE_DIR liburing_IS_2_1_OR_LATER)

if(liburing_FOUND AND NOT TARGET liburing::liburing)
  add_library(liburing::liburing UNKNOWN IMPORTED)
  set_target_properties(liburing::liburing PROPERTIES
    IMPORTED_LOCATION ${liburing_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${liburing_INCLUDE_DIR})
endif()
