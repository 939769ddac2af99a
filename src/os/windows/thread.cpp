#include "os/thread.hpp"

#include <process.h>

#include <memory>
#include <utility>

#include <horolog/detail/thread_id.hpp>

#include "os/error.hpp"
#include "os/windows/api.hpp"

namespace horolog {

// These are multiples of four.
detail::ThreadId detail::system_thread_id() noexcept { return ::GetCurrentThreadId(); }

namespace os {
namespace {

using Body = std::function<void()>;

unsigned __stdcall run_thread(
    void* argument) noexcept {  // NOLINT(bugprone-exception-escape): meant to be fatal
  (*std::unique_ptr<Body>(static_cast<Body*>(argument)))();
  return 0;
}

HANDLE to_handle(std::uintptr_t number) noexcept {
  return reinterpret_cast<HANDLE>(number);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

// A new thread has the process's cores and the normal priority, whoever starts it.
void Thread::start(const std::string& /*name*/, const Scheduling& /*scheduling*/, Body body) {
  auto launch = std::make_unique<Body>(std::move(body));
  const std::uintptr_t handle = ::_beginthreadex(nullptr, 0, run_thread, launch.get(), 0, nullptr);
  if (handle == 0) throw_system_error(errno, "cannot start a thread");
  [[maybe_unused]] const Body* const owned_by_the_thread = launch.release();
  handle_ = handle;
}

bool Thread::is_this_thread() const noexcept {
  return handle_ && ::GetThreadId(to_handle(*handle_)) == ::GetCurrentThreadId();
}

void Thread::finish() noexcept {
  if (!handle_) return;
  if (!is_this_thread()) ::WaitForSingleObject(to_handle(*handle_), INFINITE);
  ::CloseHandle(to_handle(*handle_));
}

}  // namespace os
}  // namespace horolog
