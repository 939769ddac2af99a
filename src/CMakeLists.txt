add_subdirectory(time)
add_subdirectory(queue)
