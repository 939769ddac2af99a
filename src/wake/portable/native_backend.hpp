// The one mechanism of Windows, or of plain POSIX.
#pragma once

#include "wake/backend.hpp"

namespace horolog::wake {

[[nodiscard]] std::unique_ptr<Backend> make_native_backend();

}  // namespace horolog::wake
