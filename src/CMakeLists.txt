add_subdirectory(time)
add_subdirectory(queue)
add_subdirectory(wake)
add_subdirectory(sched)
