# test-servers, for "durable/servers/servers.hpp". It is there if PostgreSQL's server is installed.
if(NOT PostgreSQL_FOUND)
  return()
endif()

# Debian keeps these off a user's PATH.
file(GLOB postgres_folders /usr/lib/postgresql/*/bin)
list(SORT postgres_folders COMPARE NATURAL ORDER DESCENDING)
if(HOROLOG_REQUIRE_ALL)
  set(need REQUIRED)
endif()
find_program(HOROLOG_INITDB initdb HINTS ${postgres_folders} ${need})
find_program(HOROLOG_PGBOUNCER pgbouncer PATHS /usr/sbin ${need})
if(NOT (HOROLOG_INITDB AND HOROLOG_PGBOUNCER))
  message(STATUS "horolog: PostgreSQL's server or PgBouncer was not found, so the durable timers' tests are left out")
  return()
endif()
file(REAL_PATH ${HOROLOG_INITDB} initdb)
cmake_path(GET initdb PARENT_PATH programs)

add_library(test-servers STATIC postgres.cpp process.cpp)
target_compile_features(test-servers PUBLIC cxx_std_20)
target_include_directories(test-servers PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-servers PUBLIC PostgreSQL::PostgreSQL)
target_compile_definitions(test-servers PRIVATE
  HOROLOG_POSTGRES_PROGRAMS="${programs}" HOROLOG_PGBOUNCER="${HOROLOG_PGBOUNCER}")
horolog_set_warnings(test-servers)
