target_sources(horolog PRIVATE
  mutex.cpp
  posix/clock.cpp posix/fork.cpp posix/memory.cpp posix/process.cpp posix/thread.cpp
  linux/counter.cpp linux/parking.cpp linux/scheduling.cpp)
target_link_libraries(horolog PRIVATE ${CMAKE_DL_LIBS})
