target_sources(horolog PRIVATE case.cpp timer.cpp)
