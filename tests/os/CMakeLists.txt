horolog_add_tests(os SOURCES mutex_test.cpp support_test.cpp)
