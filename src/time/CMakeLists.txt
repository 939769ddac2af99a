target_sources(horolog PRIVATE misuse.cpp)
