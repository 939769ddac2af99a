if(NOT TARGET horolog-cron)
  return()
endif()

horolog_add_tests(cron SOURCES job_test.cpp parse_test.cpp schedule_test.cpp property_test.cpp zone_test.cpp
                          words_test.cpp
                  LIBRARIES test-wall-clock horolog::cron absl::time)

if(WIN32)
  target_sources(test-cron PRIVATE windows/system_zone_test.cpp)
  set_source_files_properties(windows/system_zone_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  horolog_skip_tests("cron: zones agree with localtime")
  return()
endif()

target_sources(test-cron PRIVATE localtime_test.cpp)
# Debian keeps it in sbin, which is not on a user's PATH.
find_program(HOROLOG_ZIC zic PATHS /usr/sbin /sbin)
target_compile_definitions(test-cron PRIVATE HOROLOG_ZIC="${HOROLOG_ZIC}")
