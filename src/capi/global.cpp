// This call has a file of its own, because a plugin that links Runtime::global() stays loaded.

#include "capi/global.hpp"

#include <horolog/runtime.hpp>

#include "capi/convert.hpp"

horolog_status horolog_runtime_global(horolog_runtime** runtime) noexcept {
  return horolog::capi::create(runtime, [] {
    return horolog::capi::global_handle = reinterpret_cast<horolog_runtime*>(&horolog::Runtime::global());
  });
}
