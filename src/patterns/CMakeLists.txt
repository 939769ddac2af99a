target_sources(horolog PRIVATE
  backoff.cpp deadline.cpp debounce.cpp executor_timer.cpp handover.cpp pacer.cpp rate_limiter.cpp throttle.cpp)
