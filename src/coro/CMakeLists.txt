target_sources(horolog PRIVATE async_ticker.cpp promise.cpp resumption.cpp spawn.cpp suspension.cpp)
