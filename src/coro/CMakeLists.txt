target_sources(horolog PRIVATE async_ticker.cpp suspension.cpp)
