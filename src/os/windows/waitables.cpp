#include "os/windows/waitables.hpp"

#include <cstddef>
#include <mutex>

namespace horolog::os {
namespace {

constexpr DWORD high_resolution = 2;  // CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which older headers lack
constexpr Nanos nanos_per_tick = 100;

// There are only so many, so that a burst of blocked threads leaves few handles behind.
struct Spares {
  SlimLock lock;
  std::array<Waitables::Handles, 64> sets{};
  std::size_t count = 0;
};

constinit Spares spares;

// A negative time is relative, and a positive one is on the wall clock.
void set_timer(HANDLE timer, LONGLONG ticks) noexcept {
  LARGE_INTEGER due;
  due.QuadPart = ticks;
  ::SetWaitableTimer(timer, &due, 0, nullptr, nullptr, FALSE);
}

LONGLONG wall_clock_ticks() noexcept {
  FILETIME now;
  ::GetSystemTimeAsFileTime(&now);
  return LONGLONG{now.dwHighDateTime} << 32 | now.dwLowDateTime;
}

}  // namespace

Waitables::Waitables() noexcept {
  if (const std::lock_guard guard(spares.lock); spares.count != 0) {
    handles_ = spares.sets[--spares.count];
    return;
  }
  handles_ = {::CreateEventW(nullptr, FALSE, FALSE, nullptr),
              ::CreateWaitableTimerExW(nullptr, nullptr, high_resolution, TIMER_ALL_ACCESS),
              ::CreateWaitableTimerExW(nullptr, nullptr, 0, TIMER_ALL_ACCESS)};
}

Waitables::~Waitables() {
  if (const std::lock_guard guard(spares.lock); *this && spares.count < spares.sets.size()) {
    spares.sets[spares.count++] = handles_;
    return;
  }
  for (const HANDLE handle : handles_) {
    if (handle != nullptr) ::CloseHandle(handle);
  }
}

// The clock counts a suspend, and a relative timer does not. So a long sleep also has an absolute one, a
// little later. That follows the wall clock, and ends the sleep after a resume.
void Waitables::sleep(Nanos span) const noexcept {
  constexpr Nanos long_sleep = 1'000'000'000;
  constexpr Nanos margin = 100'000'000;
  const DWORD count = span == never ? 1 : span < long_sleep ? 2 : 3;
  const LONGLONG ticks = span / nanos_per_tick + 1;
  if (count > 1) set_timer(handles_[1], -ticks);
  if (count > 2) set_timer(handles_[2], wall_clock_ticks() + ticks + margin / nanos_per_tick);
  ::WaitForMultipleObjects(count, handles_.data(), FALSE, INFINITE);
  for (DWORD timer = 1; timer < count; ++timer) ::CancelWaitableTimer(handles_[timer]);
}

}  // namespace horolog::os
