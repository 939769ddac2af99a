# The event loops that the adapters' tests and examples need. The library itself needs none of them.
# Each one that is found becomes a target: hosts::asio, hosts::boost_asio, hosts::uv, hosts::libevent, hosts::glib.

function(horolog_report_missing_host name)
  if(HOROLOG_REQUIRE_ALL)
    message(FATAL_ERROR "horolog: the host ${name} was not found, and HOROLOG_REQUIRE_ALL is on")
  endif()
  message(STATUS "horolog: the host ${name} was not found, so its tests and examples are left out")
endfunction()

# Set HOROLOG_<name>_INCLUDE_DIR to try another release.
function(horolog_find_header_only_host name header)
  find_path(HOROLOG_${name}_INCLUDE_DIR ${header})
  if(HOROLOG_${name}_INCLUDE_DIR)
    add_library(hosts::${name} INTERFACE IMPORTED)
    target_include_directories(hosts::${name} INTERFACE ${HOROLOG_${name}_INCLUDE_DIR})
  else()
    horolog_report_missing_host(${name})
  endif()
endfunction()

function(horolog_find_packaged_host name module)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(horolog_${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(TARGET PkgConfig::horolog_${name})
    add_library(hosts::${name} ALIAS PkgConfig::horolog_${name})
  else()
    horolog_report_missing_host(${name})
  endif()
endfunction()

find_package(PkgConfig QUIET)
horolog_find_header_only_host(asio asio/io_context.hpp)
horolog_find_header_only_host(boost_asio boost/asio/io_context.hpp)
# Debian's releases of Asio do not know that a current Clang has coroutines.
if(CMAKE_CXX_COMPILER_ID MATCHES Clang AND TARGET hosts::asio)
  target_compile_definitions(hosts::asio INTERFACE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
endif()
horolog_find_packaged_host(uv libuv)
horolog_find_packaged_host(libevent libevent_core)
horolog_find_packaged_host(glib glib-2.0)
