# Every example is a program that checks its own outcome, and so also a test.

# horolog_add_example(<name> [<library>...]) builds <name>.cpp.
function(horolog_add_example name)
  horolog_add_program(example-${name} SOURCES ${name}.cpp LIBRARIES ${ARGN})
  add_test(NAME "example: ${name}" COMMAND example-${name})
endfunction()

add_library(echo-server STATIC echo/server.cpp)
target_include_directories(echo-server PUBLIC .)
target_link_libraries(echo-server PUBLIC horolog::horolog)
horolog_set_warnings(echo-server)
horolog_add_program(example-echo SOURCES echo/main.cpp LIBRARIES echo-server)  # it runs until it is ended

horolog_add_example(hello)
horolog_add_example(tour echo-server)
horolog_add_example(request_race)
horolog_add_example(worker)
horolog_add_example(worker_in_virtual_time)

if(TARGET horolog-cron)
  horolog_add_example(nightly_job horolog::cron)
endif()

horolog_add_example(coroutine)
horolog_add_example(deadline)
horolog_add_example(debounce)
horolog_add_example(game_loop)
horolog_add_example(retry)

# Each of these is named after the host that it needs.
foreach(name asio_idle_timeout glib_embedding libevent_request_timeout uv_heartbeat)
  string(REGEX MATCH "^[a-z]+" host ${name})
  if(TARGET hosts::${host})
    horolog_add_example(${name} hosts::${host})
  endif()
endforeach()
