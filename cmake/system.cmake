# Which system's code is built: horolog_system is linux, posix or windows.

if(WIN32)
  set(horolog_system windows)
  set(horolog_system_libraries ntdll)
else()
  set(horolog_system posix)
  set(horolog_system_libraries ${CMAKE_DL_LIBS})
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT HOROLOG_PLAIN_POSIX)
  set(horolog_system linux)
endif()

# Bug 106183 of that library loses wake-ups. The cure changes a layout, so only the whole program can take it.
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13
   AND NOT CMAKE_CXX_FLAGS MATCHES _GLIBCXX_USE_POSIX_SEMAPHORE)
  message(FATAL_ERROR "horolog: with MinGW's GCC 12, destroying a std::stop_callback can hang. "
                      "Use GCC 13, or add -D_GLIBCXX_USE_POSIX_SEMAPHORE to CMAKE_CXX_FLAGS for the whole program.")
endif()

# Inline code depends on these two, so the library's users get them too.
set(horolog_definitions "")
foreach(option HOROLOG_PLAIN_POSIX HOROLOG_STANDARD_CXX)
  if(${option})
    list(APPEND horolog_definitions ${option})
  endif()
endforeach()

if(WIN32 AND PROJECT_IS_TOP_LEVEL)  # a program finds its DLLs in its own folder
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
