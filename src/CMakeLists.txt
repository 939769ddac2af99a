add_subdirectory(time)
