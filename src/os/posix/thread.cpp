#include "os/thread.hpp"

#include <pthread.h>

#include <bit>
#include <memory>
#include <utility>

#include <horolog/detail/thread_id.hpp>

#include "os/error.hpp"
#include "os/parking.hpp"
#include "os/posix/scheduling.hpp"
#include "os/posix/signal_mask.hpp"

namespace horolog {

detail::ThreadId detail::system_thread_id() noexcept { return std::bit_cast<ThreadId>(::pthread_self()); }

namespace os {
namespace {

constinit thread_local bool this_thread_is_ours = false;

// What a new thread is handed, and then owns.
struct Launch {
  std::function<void()> body;
  int nice = 0;
  Word may_begin{0};  // once its starter has finished setting it up
};

void* run_thread(void* argument) noexcept {  // NOLINT(bugprone-exception-escape): it is meant to be fatal
  const std::unique_ptr<Launch> launch(static_cast<Launch*>(argument));
  while (launch->may_begin.load() == 0) wait_on(launch->may_begin, 0);
  take_nice(launch->nice);
  this_thread_is_ours = true;
  launch->body();
  return nullptr;
}

// The default stack is 128 KiB with musl and 512 KiB on macOS, which is less than callbacks may expect.
int create_thread(pthread_t& handle, Launch& launch) noexcept {
  constexpr std::size_t least_stack = std::size_t{2} << 20;
  pthread_attr_t attributes;
  if (const int error = ::pthread_attr_init(&attributes)) return error;
  std::size_t stack = 0;
  ::pthread_attr_getstacksize(&attributes, &stack);
  if (stack < least_stack) ::pthread_attr_setstacksize(&attributes, least_stack);
  const int error = ::pthread_create(&handle, &attributes, run_thread, &launch);
  ::pthread_attr_destroy(&attributes);
  return error;
}

}  // namespace

void Thread::start(const std::string& name, const Scheduling& scheduling, std::function<void()> body) {
  auto launch = std::make_unique<Launch>();
  launch->body = std::move(body);
  launch->nice = scheduling.nice;

  sigset_t blocked;
  sigfillset(&blocked);
  // A callback's own fault must still reach the program's crash handler.
  for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) sigdelset(&blocked, fault);
  const ScopedSignalMask inherited(SIG_SETMASK, blocked);

  pthread_t handle{};
  if (const int error = create_thread(handle, *launch)) throw_system_error(error, "cannot start a thread");
  handle_ = std::bit_cast<std::uintptr_t>(handle);
  give_name_cores_and_policy(handle, name.c_str(), scheduling);
  Word* const may_begin = &launch.release()->may_begin;
  may_begin->store(1);
  wake_one(may_begin);
}

bool Thread::is_this_thread() const noexcept { return handle_ == detail::system_thread_id(); }

void Thread::finish() noexcept {
  if (is_this_thread()) {
    ::pthread_detach(::pthread_self());
  } else if (handle_) {
    ::pthread_join(std::bit_cast<pthread_t>(*handle_), nullptr);
  }
}

void Thread::unblock_signals_if_ours() noexcept {
  if (!std::exchange(this_thread_is_ours, false)) return;
  sigset_t none;
  sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace os
}  // namespace horolog
