target_sources(horolog PRIVATE
  engine.cpp entry_kinds.cpp firing.cpp kernel_timeline.cpp scheduler.cpp sleep.cpp timeout_pool.cpp timers.cpp
  wall_queue.cpp
  loop/host_link.cpp loop/inbox.cpp loop/loop.cpp loop/loop_driver.cpp
  runtime/global.cpp runtime/runtime.cpp runtime/shard.cpp
  sim/sim.cpp sim/sim_driver.cpp sim/sim_timeline.cpp)
