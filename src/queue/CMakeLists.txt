target_sources(horolog PRIVATE heap.cpp invariants.cpp sorter.cpp wheel.cpp)
