// Turns the exceptions of the C++ API into a status and a message.
#pragma once

#include <type_traits>

#include <horolog/horolog.h>
#include <horolog/detail/misuse.hpp>

namespace horolog::capi {

// For a catch block: keeps the cause as this thread's last error. It is exported for horolog-cron.
HOROLOG_EXPORT horolog_status record_current_exception() noexcept;

template <class Action>
horolog_status status_of(Action action) noexcept {
  try {
    action();
    return HOROLOG_OK;
  } catch (...) {
    return record_current_exception();
  }
}

// Writes a result that the caller may not have asked for.
template <class T>
void give(T* result, std::type_identity_t<T> value) noexcept {
  if (result != nullptr) *result = value;
}

// For an action that returns such a result. A failure leaves it zero.
template <class T, class Action>
horolog_status status_of(T* result, Action action) noexcept {
  const horolog_status status = status_of([&] { give(result, action()); });
  if (status != HOROLOG_OK) give(result, {});
  return status;
}

// Returns the pointer, or throws std::invalid_argument with that cause if it is null.
template <class T>
T* required(T* pointer, const char* cause) {
  if (pointer == nullptr) detail::throw_invalid_argument(cause);
  return pointer;
}

// For an action that returns a new handle, which would be lost if the caller gave no place for it.
template <class Handle, class Action>
horolog_status create(Handle** handle, Action action) noexcept {
  return status_of(handle, [&] {
    required(handle, "the pointer for the new handle is null");
    return action();
  });
}

}  // namespace horolog::capi
