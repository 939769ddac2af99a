#include "capi/status.hpp"

#include <array>
#include <new>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace horolog::capi {
namespace {

// It has a fixed size and no destructor, so it works with no memory left and while its thread is ending.
struct LastError {
  std::array<char, 512> message;
  int system_error;
};

constinit thread_local LastError last_error{};

horolog_status record(horolog_status status, std::string_view message, int system_error = 0) noexcept {
  LastError& error = last_error;
  error.message[message.copy(error.message.data(), error.message.size() - 1)] = '\0';
  error.system_error = system_error;
  return status;
}

}  // namespace

horolog_status record_current_exception() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return record(HOROLOG_ERROR_MEMORY, "horolog: out of memory");
  } catch (const std::invalid_argument& error) {
    return record(HOROLOG_ERROR_ARGUMENT, error.what());
  } catch (const std::logic_error& error) {
    return record(HOROLOG_ERROR_STATE, error.what());
  } catch (const std::system_error& error) {
    return record(HOROLOG_ERROR_SYSTEM, error.what(), error.code().value());
  } catch (const std::exception& error) {
    return record(HOROLOG_ERROR_OTHER, error.what());
  } catch (...) {
    return record(HOROLOG_ERROR_OTHER, "horolog: a callback threw something that is not a std::exception");
  }
}

}  // namespace horolog::capi

const char* horolog_last_error() noexcept { return horolog::capi::last_error.message.data(); }

int horolog_last_system_error() noexcept { return horolog::capi::last_error.system_error; }
