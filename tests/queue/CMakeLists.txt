horolog_add_tests(queue SOURCES queue_test.cpp)
