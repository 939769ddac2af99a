set(sources_linux
  linux/deferred_backend.cpp linux/epoll.cpp linux/io_uring.cpp linux/itimer.cpp linux/mechanisms.cpp linux/poll.cpp
  linux/posix_signal.cpp linux/posix_thread.cpp linux/select.cpp linux/timerfd.cpp linux/timerfd_alarm.cpp)
set(sources_posix portable/mechanisms.cpp posix/select.cpp)
set(sources_windows portable/mechanisms.cpp windows/waitable_timer.cpp)
target_sources(horolog PRIVATE mechanism.cpp parker.cpp sleeper.cpp ${sources_${horolog_system}})
set_source_files_properties(${sources_windows} TARGET_DIRECTORY horolog PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(liburing_FOUND)
  target_link_libraries(horolog PRIVATE liburing::liburing)
  target_compile_definitions(horolog PRIVATE HOROLOG_HAS_LIBURING)
endif()
