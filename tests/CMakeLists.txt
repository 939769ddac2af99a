find_package(doctest REQUIRED)
include(doctest)

add_library(test-support OBJECT support/driver.cpp support/main.cpp support/process.cpp)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(test-support PUBLIC horolog::horolog doctest::doctest)
target_include_directories(test-support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(test-support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS DOCTEST_CONFIG_USE_STD_HEADERS)
# The library is what is under test; optimising the tests too would triple the time to build them.
target_compile_options(test-support PUBLIC $<$<CONFIG:Release>:-Og>)
# At that level GCC 12 takes std::stop_source's own constructor for a read of uninitialised memory.
target_compile_options(test-support PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
horolog_set_warnings(test-support)

# For support/allocations.hpp.
add_library(test-allocations OBJECT support/allocations.cpp)
target_link_libraries(test-allocations PRIVATE test-support)
foreach(symbol _Znwm _ZnwmSt11align_val_t _ZdlPv _ZdlPvm _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t)
  target_link_options(test-allocations INTERFACE LINKER:--wrap=${symbol})
endforeach()
horolog_set_warnings(test-allocations)

# For support/wall_clock.hpp. ThreadSanitizer's start-up makes some of its calls, before instrumented code can run.
add_library(test-wall-clock OBJECT support/wall_clock.cpp)
target_link_libraries(test-wall-clock PRIVATE test-support)
target_compile_options(test-wall-clock PRIVATE -fno-sanitize=thread)
foreach(symbol clock_gettime close read timerfd_create timerfd_settime)
  target_link_options(test-wall-clock INTERFACE LINKER:--wrap=${symbol})
endforeach()
horolog_set_warnings(test-wall-clock)

# horolog_add_tests(<name> SOURCES <file>... [LIBRARIES <library>...])
# Each test case becomes a CTest test, and so runs in a process of its own.
function(horolog_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  horolog_add_program(test-${name} SOURCES ${arg_SOURCES} LIBRARIES test-support ${arg_LIBRARIES})
  if(BUILD_SHARED_LIBS)  # the tests reach into what a shared library hides
    target_link_libraries(test-${name} PRIVATE $<TARGET_OBJECTS:horolog> $<TARGET_NAME_IF_EXISTS:liburing::liburing>)
  endif()
  doctest_discover_tests(test-${name} TEST_PREFIX "${name}: " ADD_LABELS 0 PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_subdirectory(time)
add_subdirectory(queue)
add_subdirectory(os)
add_subdirectory(wake)
add_subdirectory(sched)
add_subdirectory(chan)
add_subdirectory(coro)
add_subdirectory(patterns)
add_subdirectory(adapters)
add_subdirectory(cron)
add_subdirectory(durable)
add_subdirectory(cli)
add_subdirectory(examples)
add_subdirectory(guest)
add_subdirectory(faults)
add_subdirectory(soak)
add_subdirectory(build)
