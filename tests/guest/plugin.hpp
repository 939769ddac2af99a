// What the sample plugin does for its host. With a static library, each of the two has its own copy of
// horolog.
#pragma once

#include <memory>

#include <horolog/scheduler.hpp>
#include <horolog/timer.hpp>

struct Plugin {
  void (*start)(horolog::Timer& timer);
  void (*destroy)(std::unique_ptr<horolog::Timer>& timer);
  horolog::TimerId (*set_timeout)(horolog::Scheduler& scheduler, void (*callback)());

  // Gives the plugin a Loop with a timer of its own in that place, and later destroys both.
  void (*make_own_timer)(void* place);
  std::size_t (*destroy_own_timer)(void* place);  // returns how many timers that Loop had pending

  void (*use_default_deadline)();
};
