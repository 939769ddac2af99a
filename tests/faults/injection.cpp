// The linker sends each call here: CMakeLists.txt reads the names from the FAILS lines below.
//
// Not among them are the calls that cannot fail on valid arguments (clock_gettime, close, futex,
// eventfd_write, sem_post, sigtimedwait, timer_delete, pthread_sigmask), and those that only undo or disarm:
// see `undoes`.

#include "faults/injection.hpp"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "support/allocations.hpp"

namespace {

std::atomic<long> calls_to_go{-1};
std::atomic<const char*> failed_call{nullptr};

bool strikes(const char* call) noexcept {
  if (calls_to_go.fetch_sub(1) != 0) return false;
  failed_call = call;
  return true;
}

int with_errno(int error) noexcept {
  errno = error;
  return -1;
}

// Disarming a timer, ringing one at once and putting a handler back happen in destructors and interrupters.
// The kernel has no way to fail them, and the library would have no way to report it.
bool undoes(const itimerspec* setting) noexcept { return setting->it_value.tv_sec == 0; }
bool undoes(const itimerval* setting) noexcept { return !timerisset(&setting->it_value); }

}  // namespace

void horolog::test::fail_call(long number) noexcept {
  refuse_allocations_if([] { return strikes("operator new"); });
  failed_call = nullptr;
  calls_to_go = number;
}

const char* horolog::test::stop_failing() noexcept {
  calls_to_go = -1;
  return failed_call;
}

#define FAILS_UNLESS(name, exempt, failure, parameters, arguments)            \
  extern "C" long __real_##name parameters;                                   \
  extern "C" long __wrap_##name parameters {                                  \
    return !(exempt) && strikes(#name) ? (failure) : __real_##name arguments; \
  }
#define FAILS(name, ...) FAILS_UNLESS(name, false, __VA_ARGS__)

// clang-format off
FAILS(dup3, with_errno(EMFILE), (int a, int b, int c), (a, b, c))
FAILS(epoll_create1, with_errno(EMFILE), (int a), (a))
FAILS(epoll_ctl, with_errno(ENOSPC), (int a, int b, int c, void* d), (a, b, c, d))
FAILS(epoll_wait, with_errno(ENOMEM), (int a, void* b, int c, int d), (a, b, c, d))
FAILS(eventfd, with_errno(EMFILE), (unsigned a, int b), (a, b))
FAILS(eventfd_read, with_errno(EAGAIN), (int a, void* b), (a, b))
FAILS(getitimer, with_errno(EPERM), (int a, void* b), (a, b))
FAILS(madvise, with_errno(EAGAIN), (void* a, size_t b, int c), (a, b, c))
FAILS(open, with_errno(EMFILE), (const char* a, int b), (a, b))
FAILS(ppoll, with_errno(ENOMEM), (void* a, nfds_t b, void* c, void* d), (a, b, c, d))
FAILS(prctl, with_errno(EPERM), (int a, unsigned long b), (a, b))
FAILS(pselect, with_errno(ENOMEM), (int a, void* b, void* c, void* d, void* e, void* f), (a, b, c, d, e, f))
FAILS(pthread_create, EAGAIN, (void* a, void* b, void* c, void* d), (a, b, c, d))
FAILS(pthread_setname_np, EPERM, (pthread_t a, void* b), (a, b))
FAILS(read, with_errno(EIO), (int a, void* b, size_t c), (a, b, c))
FAILS(sem_wait, with_errno(EINTR), (void* a), (a))
FAILS(sigwaitinfo, with_errno(EPERM), (void* a, void* b), (a, b))
FAILS(timer_create, with_errno(EAGAIN), (int a, void* b, void* c), (a, b, c))
FAILS(timerfd_create, with_errno(ENFILE), (int a, int b), (a, b))
FAILS(timerfd_settime, with_errno(ENOMEM), (int a, int b, void* c, void* d), (a, b, c, d))
FAILS_UNLESS(setitimer, undoes(b), with_errno(EPERM), (int a, itimerval* b, void* c), (a, b, c))
FAILS_UNLESS(sigaction, c == nullptr, with_errno(EPERM), (int a, void* b, void* c), (a, b, c))
FAILS_UNLESS(syscall, a == SYS_futex, with_errno(ENOMEM), (long a, long b, long c, long d, long e, long f, long g), (a, b, c, d, e, f, g))
FAILS_UNLESS(timer_settime, undoes(c), with_errno(EPERM), (timer_t a, int b, itimerspec* c, void* d), (a, b, c, d))
#ifdef HOROLOG_HAS_LIBURING
FAILS(io_uring_queue_init, -ENOMEM, (unsigned a, void* b, unsigned c), (a, b, c))
FAILS(io_uring_submit_and_wait, -EAGAIN, (void* a, unsigned b), (a, b))
#endif
// clang-format on
