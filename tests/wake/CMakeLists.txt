horolog_add_tests(wake SOURCES conformance_test.cpp fork_test.cpp mechanism_test.cpp process.cpp scheduling_test.cpp
                               waiter_test.cpp wall_timer_test.cpp)
