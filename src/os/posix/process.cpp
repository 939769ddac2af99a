#include "os/process.hpp"

#include <dlfcn.h>
#include <unistd.h>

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

bool is_main_thread() noexcept { return ::gettid() == ::getpid(); }

}  // namespace horolog::os
