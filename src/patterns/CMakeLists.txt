target_sources(horolog PRIVATE backoff.cpp deadline.cpp debounce.cpp pacer.cpp throttle.cpp)
