# Every example is a program that checks its own outcome, and so also a test.

# horolog_add_example(<name> [<library>...]) builds <name>.cpp.
function(horolog_add_example name)
  horolog_add_program(example-${name} SOURCES ${name}.cpp LIBRARIES ${ARGN})
  add_test(NAME "example: ${name}" COMMAND example-${name})
endfunction()

if(TARGET horolog-cron)
  horolog_add_example(nightly_job horolog::cron)
endif()

horolog_add_example(coroutine)
horolog_add_example(deadline)
horolog_add_example(debounce)
horolog_add_example(retry)

# Each of these is named after the host that it needs.
foreach(name asio_idle_timeout glib_embedding libevent_request_timeout uv_heartbeat)
  string(REGEX MATCH "^[a-z]+" host ${name})
  if(TARGET hosts::${host})
    horolog_add_example(${name} hosts::${host})
  endif()
endforeach()
