// The handle of Runtime::global().
#pragma once

#include <atomic>

#include <horolog/horolog.h>

namespace horolog::capi {

// Null until C has asked for it. To compare with Runtime::global() instead would make that runtime.
extern constinit std::atomic<horolog_runtime*> global_handle;

}  // namespace horolog::capi
