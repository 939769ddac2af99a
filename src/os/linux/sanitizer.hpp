// ThreadSanitizer takes over threads and signals. A program may use it with a library built without it, so
// this is a question for run time.
#pragma once

extern "C" [[gnu::weak]] void __tsan_init();

namespace horolog::os {

[[nodiscard]] inline bool under_thread_sanitizer() noexcept { return &__tsan_init != nullptr; }

}  // namespace horolog::os
