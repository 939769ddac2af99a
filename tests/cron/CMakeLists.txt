if(NOT TARGET horolog-cron)
  return()
endif()

horolog_add_tests(cron SOURCES job_test.cpp parse_test.cpp schedule_test.cpp property_test.cpp zone_test.cpp
                          words_test.cpp
                  LIBRARIES test-wall-clock horolog::cron absl::time)

# Debian keeps it in sbin, which is not on a user's PATH.
find_program(HOROLOG_ZIC zic PATHS /usr/sbin /sbin)
target_compile_definitions(test-cron PRIVATE HOROLOG_ZIC="${HOROLOG_ZIC}")
