#include <horolog/detail/misuse.hpp>

#include <stdexcept>
#include <string>

namespace horolog::detail {

void throw_invalid_argument(const char* cause) {
  throw std::invalid_argument(std::string("horolog: ") + cause);
}

void throw_logic_error(const char* cause) { throw std::logic_error(std::string("horolog: ") + cause); }

}  // namespace horolog::detail
