horolog_add_tests(coro SOURCES coro_test.cpp task_test.cpp LIBRARIES test-allocations)
