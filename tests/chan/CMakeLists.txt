horolog_add_tests(chan SOURCES chan_test.cpp LIBRARIES test-allocations)
