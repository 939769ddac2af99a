# Only the tests enable C, so that nothing else needs a C compiler.
if(NOT CMAKE_C_COMPILER_LOADED)
  return()
endif()

# horolog_add_c_program(<target> <source> <library>) builds one file as a user of the C API would.
function(horolog_add_c_program target source library)
  set(CMAKE_UNITY_BUILD OFF)  # clang-tidy would take a unity file for C++
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE ${library})
  set_target_properties(${target} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF CXX_STANDARD 11)
  horolog_set_warnings(${target})
endfunction()

function(horolog_add_c_example name library)
  horolog_add_c_program(example-c-${name} ${name}.c ${library})
  add_test(NAME "example: c/${name}" COMMAND example-c-${name})
endfunction()

horolog_add_c_example(hello horolog::c)
horolog_add_c_example(sessions horolog::c)
if(TARGET horolog::c-cron)
  horolog_add_c_example(nightly horolog::c-cron)
endif()
