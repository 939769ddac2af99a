target_sources(horolog PRIVATE
  engine.cpp engine_owned.cpp engine_turn.cpp engine_wall.cpp owned_pool.cpp
  kernel_timeline.cpp scheduler.cpp sleep.cpp territory.cpp timers.cpp
  loop.cpp loop_embedding.cpp loop_engine.cpp loop_inbox.cpp
  runtime.cpp shard.cpp
  sim.cpp sim_engine.cpp sim_timeline.cpp)
