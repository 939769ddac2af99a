# Every example is a program that checks its own outcome, and so also a test.

# horolog_add_example(<name> [<library>...]) builds <name>.cpp.
function(horolog_add_example name)
  horolog_add_program(example-${name} SOURCES ${name}.cpp LIBRARIES ${ARGN})
  add_test(NAME "example: ${name}" COMMAND example-${name})
endfunction()

if(TARGET horolog-cron)
  horolog_add_example(nightly_job horolog::cron)
endif()
