horolog_add_tests(echo SOURCES echo_test.cpp LIBRARIES echo-server)
horolog_add_tests(election SOURCES election_test.cpp LIBRARIES election-cluster)
