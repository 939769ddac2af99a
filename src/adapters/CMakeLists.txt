target_sources(horolog PRIVATE link.cpp)
