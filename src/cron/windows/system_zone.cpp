// Windows has no zone files, but gives its zone's present rule in nearly the form that POSIX has for TZ.

#include "cron/system_zone.hpp"

#include <windows.h>

#include <cstdlib>
#include <optional>
#include <string>
#include <system_error>

#include <horolog/cron/parse_error.hpp>

namespace horolog::cron {
namespace {

// Both count westwards.
std::string offset_of(LONG minutes) {
  return (minutes < 0 ? "-" : "+") + std::to_string(std::labs(minutes) / 60) + ':' +
         std::to_string(std::labs(minutes) % 60);
}

// Here wDay is the week of the month. Windows writes a change at midnight as 23:59:59.999 of the day before.
std::string change_of(const SYSTEMTIME& date) {
  if (date.wYear != 0)
    throw ParseError(Field::zone, 0, "the system's zone has no yearly rule, so name a zone");
  const int second = (date.wHour * 60 + date.wMinute) * 60 + date.wSecond + (date.wMilliseconds > 0 ? 1 : 0);
  return ",M" + std::to_string(date.wMonth) + '.' + std::to_string(date.wDay) + '.' +
         std::to_string(date.wDayOfWeek) + '/' + std::to_string(second / 3600) + ':' +
         std::to_string(second / 60 % 60) + ':' + std::to_string(second % 60);
}

// Without summer time a zone has no dates, and Windows then uses neither season's bias.
std::string rule_of(const TIME_ZONE_INFORMATION& zone) {
  if (zone.StandardDate.wMonth == 0) return "STD" + offset_of(zone.Bias);
  return "STD" + offset_of(zone.Bias + zone.StandardBias) + "DST" + offset_of(zone.Bias + zone.DaylightBias) +
         change_of(zone.DaylightDate) + change_of(zone.StandardDate);
}

}  // namespace

Zone load_system_zone() {
  TIME_ZONE_INFORMATION zone{};
  if (::GetTimeZoneInformation(&zone) == TIME_ZONE_ID_INVALID) {
    const std::error_code error(static_cast<int>(::GetLastError()), std::system_category());
    throw ParseError(Field::zone, 0, "the system's zone cannot be read: " + error.message());
  }
  const std::string text = rule_of(zone);
  if (const std::optional<PosixRule> rule = PosixRule::parse(Token{text})) return Zone(*rule);
  throw ParseError(Field::zone, 0, "the system's zone is over a day from UTC");
}

}  // namespace horolog::cron
