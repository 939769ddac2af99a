target_sources(horolog PRIVATE backoff.cpp deadline.cpp pacer.cpp throttle.cpp)
