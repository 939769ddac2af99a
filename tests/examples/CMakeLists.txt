horolog_add_tests(echo SOURCES echo_test.cpp LIBRARIES echo-server)
