target_sources(horolog PRIVATE c_link.cpp link.cpp)
