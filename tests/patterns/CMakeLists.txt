horolog_add_tests(patterns LIBRARIES test-allocations
  SOURCES deadline_test.cpp debounce_test.cpp pacer_test.cpp retry_test.cpp)
