if(NOT TARGET horolog-cron)
  return()
endif()

horolog_add_tests(cron SOURCES job_test.cpp parse_test.cpp schedule_test.cpp property_test.cpp
                  LIBRARIES test-wall-clock horolog::cron cctz::cctz)
