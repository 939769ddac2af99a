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

if(PostgreSQL_FOUND)
  target_sources(horolog-durable PRIVATE
    postgres/backend.cpp postgres/connection.cpp postgres/format.cpp postgres/listener.cpp postgres/values.cpp)
  target_link_libraries(horolog-durable PRIVATE PostgreSQL::PostgreSQL)
  target_compile_definitions(horolog-durable PRIVATE HOROLOG_HAS_POSTGRES)
  if(WIN32)
    target_sources(horolog-durable PRIVATE windows/socket.cpp)
    target_link_libraries(horolog-durable PRIVATE ws2_32)
  else()
    target_sources(horolog-durable PRIVATE posix/socket.cpp)
  endif()

  set(script "")
  foreach(part tables timers exchange)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS postgres/${part}_1.sql)
    file(READ postgres/${part}_1.sql text)
    string(APPEND script "${text}")
  endforeach()
  file(CONFIGURE OUTPUT format_1.sql.inc CONTENT "R\"sql(@script@)sql\"\n" @ONLY)
  target_include_directories(horolog-durable PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endif()
