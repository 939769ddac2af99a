horolog_add_tests(sched LIBRARIES test-allocations
  SOURCES conformance_test.cpp loop_test.cpp runtime_test.cpp sim_test.cpp start_clock_test.cpp
          territory_test.cpp)

# A program of its own, since what it tests happens before and after main().
horolog_add_program(test-static-lifetime SOURCES static_lifetime.cpp)
add_test(NAME "sched: the global runtime works in static construction and destruction" COMMAND test-static-lifetime)
