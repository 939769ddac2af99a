horolog_add_tests(wake LIBRARIES test-wall-clock
  SOURCES conformance_test.cpp fork_test.cpp mechanism_test.cpp sleeper_test.cpp wall_timer_test.cpp)
