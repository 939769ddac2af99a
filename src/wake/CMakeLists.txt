target_sources(horolog PRIVATE
  clock.cpp fork.cpp futex.cpp lock.cpp mechanism.cpp pages.cpp parker.cpp right_of_way.cpp start_clock.cpp
  thread.cpp time_slice.cpp waiter.cpp wall_alarm.cpp wall_clock.cpp
  mechanisms/epoll.cpp mechanisms/futex.cpp mechanisms/io_uring.cpp mechanisms/itimer.cpp mechanisms/poll.cpp
  mechanisms/posix_signal.cpp mechanisms/posix_thread.cpp mechanisms/select.cpp mechanisms/timerfd.cpp)

if(liburing_FOUND)
  target_link_libraries(horolog PRIVATE liburing::liburing)
  target_compile_definitions(horolog PRIVATE HOROLOG_HAS_LIBURING)
endif()
