target_sources(horolog PRIVATE asio_simulation.cpp asio_wheel.cpp c_link.cpp link.cpp)
