// How soon the kernel gives a woken thread a core that another thread is using.
#pragma once

namespace horolog::wake {

// From Linux 6.12 a thread that asks for short slices preempts others when it wakes. Its share of the core
// stays the same, so this needs no privilege. It is only a wish: nothing changes on an older kernel, in a
// sandbox, or under a scheduling policy that the program chose.
void ask_for_short_time_slices() noexcept;

}  // namespace horolog::wake
