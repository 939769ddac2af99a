// Windows has only horolog check, and a crontab's users are those of another system.

#include "crontab/accounts.hpp"

namespace horolog::crontab {

std::optional<Account> find_account(const std::string& /*name*/) { return std::nullopt; }

std::error_code try_to_become(const Account& /*account*/) {
  return std::make_error_code(std::errc::not_supported);
}

}  // namespace horolog::crontab
