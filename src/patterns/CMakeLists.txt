target_sources(horolog PRIVATE backoff.cpp deadline.cpp throttle.cpp)
