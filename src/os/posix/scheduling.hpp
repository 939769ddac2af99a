// Gives a new thread its Scheduling. Each does nothing where nothing differs or the system refuses.
#pragma once

#include <pthread.h>

#include <horolog/detail/compiler.hpp>

#include "os/scheduling.hpp"

namespace horolog::os {

#ifdef HOROLOG_LINUX

// For the thread that has just started the other. If that were left to the new thread, a real-time starter
// could keep it from ever running.
void give_name_cores_and_policy(pthread_t thread, const char* name, const Scheduling& wanted) noexcept;

// For the new thread, since no call takes a pthread_t for this.
void take_nice(int wanted) noexcept;

#else

inline void give_name_cores_and_policy(pthread_t /*thread*/, const char* /*name*/,
                                       const Scheduling& /*wanted*/) noexcept {}
inline void take_nice(int /*wanted*/) noexcept {}

#endif

}  // namespace horolog::os
