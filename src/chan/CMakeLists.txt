target_sources(horolog PRIVATE async_selection.cpp blocking_selection.cpp case.cpp selection.cpp timer.cpp)
