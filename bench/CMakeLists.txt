# Built only on request: `make bench`, or the target bench-programs.
add_custom_target(bench-programs)

function(horolog_add_benchmark target)
  horolog_add_program(${target} ${ARGN})
  target_include_directories(${target} PRIVATE .)
  target_compile_options(${target} PRIVATE -O2)  # what most programs are built with, and so every contender
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(bench-programs ${target})
endfunction()

add_library(race-main OBJECT EXCLUDE_FROM_ALL race/main.cpp)
target_include_directories(race-main PRIVATE .)
target_compile_features(race-main PRIVATE cxx_std_20)
horolog_set_warnings(race-main)

# A contender is left out if a library that it needs is missing.
function(horolog_add_contender name)
  foreach(library IN LISTS ARGN)
    if(NOT library OR (library MATCHES "::" AND NOT TARGET ${library}))
      return()
    endif()
  endforeach()
  horolog_add_benchmark(race-${name} SOURCES race/${name}.cpp LIBRARIES race-main ${ARGN})
endfunction()

find_library(HOROLOG_LIBEV ev)
find_library(HOROLOG_LIBEVENT_PTHREADS event_pthreads)
horolog_add_contender(horolog)
horolog_add_contender(libev ${HOROLOG_LIBEV})
horolog_add_contender(libuv hosts::uv)
horolog_add_contender(libevent hosts::libevent ${HOROLOG_LIBEVENT_PTHREADS})
horolog_add_contender(asio hosts::asio)

horolog_add_benchmark(bench-floors SOURCES floors.cpp)
horolog_add_benchmark(bench-scaling SOURCES scaling.cpp)
horolog_add_benchmark(bench-crowding SOURCES crowding.cpp)
horolog_add_benchmark(bench-precision SOURCES precision.cpp)
if(TARGET horolog-cron)
  horolog_add_benchmark(bench-cron SOURCES cron.cpp LIBRARIES horolog::cron)
endif()
if(TARGET hosts::asio)
  horolog_add_benchmark(bench-echo SOURCES echo.cpp LIBRARIES hosts::asio)
endif()
