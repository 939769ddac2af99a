// What threads that run until the process ends need to know of it.
#pragma once

namespace horolog::os {

// Makes the executable or shared object that holds this copy of the library stay in memory, even if the
// program unloads it. It takes the loader's lock, so hold no other.
void keep_library_loaded() noexcept;

// False where the system does not say.
[[nodiscard]] bool is_main_thread() noexcept;

// Windows ends the other threads of an exiting process before it unloads a DLL, whatever locks they hold.
[[nodiscard]] bool other_threads_are_gone() noexcept;

}  // namespace horolog::os
