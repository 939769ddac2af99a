add_subdirectory(servers)
