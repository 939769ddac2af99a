horolog_add_tests(patterns SOURCES patterns_test.cpp LIBRARIES test-allocations)
