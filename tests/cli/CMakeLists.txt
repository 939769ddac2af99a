if(NOT TARGET horolog-cli)
  return()
endif()

horolog_add_tests(cli SOURCES run.cpp main_test.cpp LIBRARIES nlohmann_json::nlohmann_json)
target_compile_definitions(test-cli PRIVATE
  HOROLOG_COMMAND="$<TARGET_FILE:horolog-cli>" HOROLOG_VERSION="${PROJECT_VERSION}")
add_dependencies(test-cli horolog-cli)

target_sources(test-cli PRIVATE probe_test.cpp)
target_link_libraries(test-cli PRIVATE horolog-probe)

if(TARGET horolog-cron)
  target_sources(test-cli PRIVATE next_test.cpp)
  add_subdirectory(../crontab ../crontab)
endif()
