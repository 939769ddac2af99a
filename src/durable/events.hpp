// Calls the hooks of JobsOptions.
#pragma once

#include <cstdio>

#include <horolog/durable/options.hpp>

namespace horolog::durable::detail {

// A hook's exception has nowhere to go, and must not end the worker.
template <class Hook, class... Arguments>
void tell(const Hook& hook, const Arguments&... arguments) noexcept {
  try {
    if (hook) hook(arguments...);
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

inline void tell_error(const JobsOptions& options, const Error& error) noexcept {
  if (options.on_error) return tell(options.on_error, error);
  std::fprintf(stderr, "%s\n", error.what());
}

}  // namespace horolog::durable::detail
