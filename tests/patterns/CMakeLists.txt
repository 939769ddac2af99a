horolog_add_tests(patterns SOURCES pacer_test.cpp patterns_test.cpp LIBRARIES test-allocations)
