cmake_minimum_required(VERSION 3.22)
project(horolog VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Exact, safely cancelled timers for C++20")

include(GNUInstallDirs)
include(cmake/targets.cmake)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, examples and benchmark" ON)
  get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(NOT multi_config AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()
option(HOROLOG_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(HOROLOG_WERROR "Treat warnings as errors" OFF)
option(HOROLOG_REQUIRE_ALL "Fail if an optional dependency is missing" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
include(cmake/dependencies.cmake)

horolog_add_library(horolog horolog)
target_link_libraries(horolog PUBLIC Threads::Threads)
add_subdirectory(src)

if(HOROLOG_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  include(cmake/hosts.cmake)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
