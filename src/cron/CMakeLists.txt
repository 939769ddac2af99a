if(NOT cctz_FOUND)
  return()
endif()

horolog_add_library(horolog-cron cron)
target_sources(horolog-cron PRIVATE
  agenda.cpp expression.cpp fields.cpp job.cpp offset_changes.cpp parse_error.cpp pattern.cpp period.cpp
  schedule.cpp token.cpp zone.cpp)
target_link_libraries(horolog-cron PUBLIC horolog PRIVATE cctz::cctz)
