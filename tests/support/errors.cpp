#include "support/process.hpp"
#include "support/test.hpp"

namespace horolog::test {

void check_system_error(const std::function<void()>& action, std::errc code, const std::string& cause) {
  try {
    action();
    FAIL_CHECK("nothing was thrown for " << cause);
  } catch (const std::system_error& error) {
    const std::string text = error.what();
    INFO(text);
    CHECK(error.code().value() == static_cast<int>(code));
    CHECK_MESSAGE(text.find(cause) != std::string::npos, cause);
  }
}

}  // namespace horolog::test
