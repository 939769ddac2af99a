target_sources(horolog PRIVATE
  deferred_backend.cpp mechanism.cpp parker.cpp parking_backend.cpp sleeper.cpp
  linux/epoll.cpp linux/io_uring.cpp linux/itimer.cpp linux/mechanisms.cpp linux/poll.cpp linux/posix_signal.cpp
  linux/posix_thread.cpp linux/select.cpp linux/timerfd.cpp linux/timerfd_alarm.cpp)

if(liburing_FOUND)
  target_link_libraries(horolog PRIVATE liburing::liburing)
  target_compile_definitions(horolog PRIVATE HOROLOG_HAS_LIBURING)
endif()
