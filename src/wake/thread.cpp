#include "wake/thread.hpp"

#include <atomic>

#include "wake/error.hpp"
#include "wake/signal_mask.hpp"

namespace horolog::wake {

ThreadId this_thread_id() noexcept {
  static std::atomic<ThreadId> next{1};
  thread_local ThreadId id = 0;
  if (id == 0) [[unlikely]]
    id = next.fetch_add(1, std::memory_order_relaxed);
  return id;
}

void Thread::start(void* (*body)(void*), void* argument, const char* name) {
  sigset_t blocked;
  sigfillset(&blocked);
  // A callback's own fault must still reach the program's crash handler.
  for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) sigdelset(&blocked, fault);
  const ScopedSignalMask inherited(SIG_SETMASK, blocked);

  pthread_t handle{};
  if (const int error = ::pthread_create(&handle, nullptr, body, argument)) {
    throw_system_error(error, "cannot start a thread");
  }
  handle_ = handle;
  ::pthread_setname_np(handle, name);  // only a help in debugging, so it may fail
}

bool Thread::is_this_thread() const noexcept {
  return handle_ && ::pthread_equal(*handle_, ::pthread_self()) != 0;
}

void Thread::finish() noexcept {
  if (is_this_thread()) {
    ::pthread_detach(*handle_);
  } else if (handle_) {
    ::pthread_join(*handle_, nullptr);
  }
}

}  // namespace horolog::wake
