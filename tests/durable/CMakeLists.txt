if(NOT TARGET horolog-durable)
  return()
endif()
add_subdirectory(servers)
if(NOT SQLite3_FOUND)
  return()
endif()

horolog_add_program(test-durable
  SOURCES format_test.cpp operators_test.cpp rig.cpp runs_test.cpp schedules_test.cpp service_test.cpp
          sqlite_hooks_test.cpp sqlite_test.cpp timers_test.cpp transition_test.cpp chaos/audit.cpp chaos/audit_test.cpp
  LIBRARIES test-support test-servers horolog::durable SQLite3::SQLite3)
horolog_add_program(open-store SOURCES open_store.cpp LIBRARIES horolog::durable)
add_dependencies(test-durable open-store)
target_compile_definitions(test-durable PRIVATE
  HOROLOG_FORMATS="${CMAKE_CURRENT_SOURCE_DIR}/formats" HOROLOG_OPEN_STORE="$<TARGET_FILE:open-store>")
if(BUILD_SHARED_LIBS)  # the tests reach into what a shared library hides
  target_link_libraries(test-durable PRIVATE $<TARGET_OBJECTS:horolog-durable>)
endif()

# The cases of a suite share a process, and so one server. Each store has a process of its own, so that skipping
# PostgreSQL skips nothing else.
function(horolog_add_durable_suite name suite)
  add_test(NAME "durable: ${name}" COMMAND test-durable "--test-suite=${suite}" ${ARGN})
  set_tests_properties("durable: ${name}" PROPERTIES SKIP_RETURN_CODE 77 FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endfunction()
foreach(suite timers runs schedules operators service formats)
  horolog_add_durable_suite("${suite} on sqlite" ${suite} --subcase-exclude=PostgreSQL)
  horolog_add_durable_suite("${suite} on postgres" ${suite} --subcase-exclude=SQLite)
endforeach()
foreach(suite transition sqlite "full disk on sqlite" audit)
  horolog_add_durable_suite(${suite} ${suite})
endforeach()
if(TARGET test-postgres)
  target_sources(test-durable PRIVATE busy_postgres_test.cpp comparison_test.cpp postgres_test.cpp)
  target_compile_definitions(test-durable PRIVATE HOROLOG_TEST_HAS_POSTGRES)
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    target_sources(test-durable PRIVATE tls_buffer_test.cpp)
    target_link_options(test-durable PRIVATE LINKER:--wrap=PQsslInUse,--wrap=PQconsumeInput,--wrap=PQisBusy)
  endif()
  foreach(suite postgres "busy postgres" "comparison on postgres" "full disk on postgres")
    horolog_add_durable_suite(${suite} ${suite})
  endforeach()
else()
  horolog_skip_tests("durable: postgres, since it is not installed")
endif()

horolog_add_program(chaos SOURCES chaos/audit.cpp chaos/client.cpp chaos/cluster.cpp chaos/main.cpp chaos/worker.cpp
  LIBRARIES test-servers horolog::durable SQLite::SQLite3)
foreach(store postgres sqlite)
  add_test(NAME "durable: chaos on ${store}" COMMAND chaos ${store} 5 1)
  set_tests_properties("durable: chaos on ${store}" PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
