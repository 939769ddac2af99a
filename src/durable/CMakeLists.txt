if(NOT TARGET horolog-cron OR NOT (SQLite3_FOUND OR PostgreSQL_FOUND))
  return()
endif()

horolog_add_library(horolog-durable durable)
target_sources(horolog-durable PRIVATE
  agenda.cpp alarm.cpp backend.cpp claim.cpp exchange.cpp jobs.cpp location.cpp occurrences.cpp operators.cpp pool.cpp
  registry.cpp results.cpp schedules.cpp store.cpp text.cpp timers.cpp worker.cpp)
target_link_libraries(horolog-durable PUBLIC horolog-cron)

if(SQLite3_FOUND)
  target_sources(horolog-durable PRIVATE
    sqlite/backend.cpp sqlite/connection.cpp sqlite/format.cpp sqlite/look.cpp sqlite/writes.cpp)
  target_link_libraries(horolog-durable PRIVATE SQLite::SQLite3)
  target_compile_definitions(horolog-durable PRIVATE HOROLOG_HAS_SQLITE)
endif()
