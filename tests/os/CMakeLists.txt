horolog_add_tests(os INTERNAL SOURCES mutex_test.cpp parking_test.cpp)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_sources(test-os PRIVATE support_test.cpp)
endif()
if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_sources(test-os PRIVATE windows_macros_test.cpp)
  set_source_files_properties(windows_macros_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

# Debian has no Abseil for Windows. These need none, and are compiled here so that the warnings and clang-tidy reach them.
if(WIN32 AND NOT TARGET horolog-cron)
  add_library(test-windows-parts OBJECT
    ${PROJECT_SOURCE_DIR}/src/crontab/windows/accounts.cpp ${PROJECT_SOURCE_DIR}/src/durable/windows/socket.cpp)
  target_link_libraries(test-windows-parts PRIVATE test-support)
  horolog_set_warnings(test-windows-parts)
endif()
