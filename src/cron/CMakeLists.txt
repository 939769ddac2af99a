if(NOT absl_FOUND)
  return()
endif()

horolog_add_library(horolog-cron cron)
target_sources(horolog-cron PRIVATE
  agenda.cpp expression.cpp fields.cpp forms.cpp job.cpp offset_changes.cpp parse_error.cpp pattern.cpp
  period.cpp posix_rule.cpp schedule.cpp slips.cpp token.cpp words.cpp zone_loader.cpp)
target_link_libraries(horolog-cron PUBLIC horolog PRIVATE absl::time)
