if(NOT TARGET horolog-durable)
  return()
endif()
add_subdirectory(servers)
if(NOT (TARGET test-servers AND SQLite3_FOUND))
  return()
endif()

horolog_add_program(test-durable
  SOURCES format_test.cpp operators_test.cpp postgres_test.cpp rig.cpp runs_test.cpp schedules_test.cpp sqlite_test.cpp
          timers_test.cpp chaos/audit.cpp chaos/audit_test.cpp
  LIBRARIES test-support test-servers horolog::durable SQLite::SQLite3)
target_compile_definitions(test-durable PRIVATE HOROLOG_FORMATS="${CMAKE_CURRENT_SOURCE_DIR}/formats")
if(BUILD_SHARED_LIBS)  # the tests reach into what a shared library hides
  target_link_libraries(test-durable PRIVATE $<TARGET_OBJECTS:horolog-durable>)
endif()

# The cases of a suite share a process, and so one server.
foreach(suite timers runs schedules operators formats sqlite postgres "full disk" audit)
  add_test(NAME "durable: ${suite}" COMMAND test-durable "--test-suite=${suite}")
  set_tests_properties("durable: ${suite}" PROPERTIES SKIP_RETURN_CODE 77 FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()

horolog_add_program(chaos SOURCES chaos/audit.cpp chaos/main.cpp chaos/worker.cpp LIBRARIES test-servers horolog::durable)
foreach(store postgres sqlite)
  add_test(NAME "durable: chaos on ${store}" COMMAND chaos ${store} 5 1)
endforeach()
