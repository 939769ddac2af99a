horolog_add_tests(sched SOURCES conformance_test.cpp LIBRARIES test-allocations)
