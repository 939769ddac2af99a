horolog_add_tests(time SOURCES time_test.cpp)
