#include "cron/system_zone.hpp"

#include <filesystem>
#include <system_error>

#include "cron/zone_loader.hpp"

namespace horolog::cron {

// A system that has chosen no zone, as many containers have not, keeps UTC.
Zone load_system_zone() {
  const std::filesystem::path file = "/etc/localtime";
  std::error_code error;
  const bool is_chosen = std::filesystem::exists(std::filesystem::symlink_status(file, error));
  return is_chosen ? load_zone_by_path(file) : Zone(PosixRule());
}

}  // namespace horolog::cron
