#include "os/process.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>
#if __has_include(<pthread_np.h>)
#include <pthread_np.h>
#endif

#include <atomic>

namespace horolog::os {
namespace {

constinit std::atomic<bool> is_kept{false};

}  // namespace

// An executable cannot be opened in this way, and need not be.
void keep_library_loaded() noexcept {
  Dl_info module{};
  if (is_kept.load() || ::dladdr(&is_kept, &module) == 0) return;
  if (::dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) ::dlerror();
  is_kept.store(true);
}

// POSIX has no call for this.
bool is_main_thread() noexcept {
#if defined(__linux__)
  return ::gettid() == ::getpid();
#elif defined(__APPLE__) || __has_include(<pthread_np.h>)
  return ::pthread_main_np() == 1;
#else
  return false;
#endif
}

bool other_threads_are_gone() noexcept { return false; }

}  // namespace horolog::os
