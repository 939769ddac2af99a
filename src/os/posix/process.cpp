#include "os/process.hpp"

#include <dlfcn.h>
#include <unistd.h>

namespace horolog::os {
namespace {

constexpr char part_of_the_library = 0;

}  // namespace

// An executable cannot be opened in this way, and need not be.
void keep_library_loaded() noexcept {
  Dl_info module{};
  if (::dladdr(&part_of_the_library, &module) == 0) return;
  if (::dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) ::dlerror();
}

bool is_main_thread() noexcept { return ::gettid() == ::getpid(); }

}  // namespace horolog::os
