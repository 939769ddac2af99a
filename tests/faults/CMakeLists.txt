if(BUILD_SHARED_LIBS)
  return()  # the linker can redirect only what it links in
endif()

horolog_add_tests(faults SOURCES faults_test.cpp injection.cpp
                  LIBRARIES test-allocations $<TARGET_NAME_IF_EXISTS:horolog::cron>)
target_compile_definitions(test-faults PRIVATE
  $<$<BOOL:${liburing_FOUND}>:HOROLOG_HAS_LIBURING> $<$<TARGET_EXISTS:horolog::cron>:HOROLOG_HAS_CRON>)

# ThreadSanitizer's own start-up makes some of these calls, before instrumented code can run.
set_source_files_properties(injection.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS injection.cpp)
file(READ injection.cpp text)
string(REGEX MATCHALL "\nFAILS[A-Z_]*\\([a-z0-9_]+" calls "${text}")
list(TRANSFORM calls REPLACE ".*\\(" "LINKER:--wrap=")
target_link_options(test-faults PRIVATE ${calls})
