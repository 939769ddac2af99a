# A project that knows nothing of C++20. It enables only C, unless it is asked for its program in C++11.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)
find_package(horolog REQUIRED)

add_executable(sessions ${EXAMPLES}/sessions.c)
target_link_libraries(sessions PRIVATE horolog::c)

if(WITH_CRON)
  add_executable(nightly ${EXAMPLES}/nightly.c)
  target_link_libraries(nightly PRIVATE horolog::c-cron)
endif()

if(WITH_CXX11)
  enable_language(CXX)
  add_executable(cxx11 cxx11.cpp)
  set_target_properties(cxx11 PROPERTIES CXX_STANDARD 11)
  target_link_libraries(cxx11 PRIVATE horolog::c)
endif()
