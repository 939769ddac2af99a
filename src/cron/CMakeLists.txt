if(NOT absl_FOUND)
  return()
endif()

horolog_add_library(horolog-cron cron)
target_sources(horolog-cron PRIVATE
  agenda.cpp expression.cpp fields.cpp forms.cpp job.cpp offset_changes.cpp parse_error.cpp pattern.cpp
  period.cpp posix_rule.cpp schedule.cpp slips.cpp token.cpp words.cpp zone_loader.cpp)
if(WIN32)
  target_sources(horolog-cron PRIVATE windows/system_zone.cpp)
  set_source_files_properties(windows/system_zone.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
  target_sources(horolog-cron PRIVATE posix/system_zone.cpp)
endif()
target_link_libraries(horolog-cron PUBLIC horolog PRIVATE absl::time)
# At -O3, GCC 12 takes "x" + std::string() for a copy between overlapping buffers.
set_source_files_properties(slips.cpp words.cpp windows/system_zone.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
