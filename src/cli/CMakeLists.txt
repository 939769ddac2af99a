if(NOT (CLI11_FOUND AND nlohmann_json_FOUND))
  return()
endif()

horolog_add_program(horolog-cli SOURCES main.cpp LIBRARIES CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(horolog-cli PROPERTIES OUTPUT_NAME horolog RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(horolog-cli PRIVATE HOROLOG_VERSION="${PROJECT_VERSION}")
# Most of this code is option parsing and JSON, which is slow to optimise and gains nothing from it.
target_compile_options(horolog-cli PRIVATE $<$<CONFIG:Release>:-Og>)

# All of horolog probe that needs no option parsing, so that its tests can link it too.
add_library(horolog-probe OBJECT probe_json.cpp probe_survey.cpp probe_svg.cpp probe_text.cpp)
target_link_libraries(horolog-probe PRIVATE horolog::horolog nlohmann_json::nlohmann_json)
set_source_files_properties(probe_json.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Og>)
horolog_set_warnings(horolog-probe)
target_sources(horolog-cli PRIVATE probe.cpp)
target_link_libraries(horolog-cli PRIVATE horolog-probe)

if(TARGET horolog-cron)
  add_subdirectory(../crontab ../crontab)
  target_sources(horolog-cli PRIVATE check.cpp crontab_file.cpp next.cpp next_time.cpp run.cpp)
  target_link_libraries(horolog-cli PRIVATE horolog-crontab absl::time)
  target_compile_definitions(horolog-cli PRIVATE HOROLOG_HAS_CRON)
  if(TARGET horolog-durable)
    target_sources(horolog-cli PRIVATE jobs.cpp jobs_output.cpp)
  endif()
endif()

configure_file(share/horolog.1.in horolog.1 @ONLY)
if(HOROLOG_INSTALL)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/horolog.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES share/horolog.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME horolog)
  install(FILES share/horolog.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _horolog)
endif()
