foreach(host asio boost_asio)
  if(TARGET hosts::${host})
    horolog_add_tests(${host} SOURCES sim_test.cpp timer_test.cpp LIBRARIES hosts::${host})
    set_target_properties(test-${host} PROPERTIES UNITY_BUILD ON)  # so that Asio is compiled once
    target_compile_options(test-${host} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
endforeach()

if(TARGET test-boost_asio)
  target_compile_definitions(test-boost_asio PRIVATE HOROLOG_TEST_BOOST)
endif()
