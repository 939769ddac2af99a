#include "cron/zone.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

namespace horolog::cron {
namespace {

namespace fs = std::filesystem;

const char* const valid_zones = "use a name from the zone database, such as Europe/Berlin or UTC";

// Where cctz looks.
fs::path database() {
  const char* folder = std::getenv("TZDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/usr/share/zoneinfo";
}

// With no dot, colon or leading slash, a name is neither a way out of the database nor one of cctz's "file:"
// and "libc:" forms. Debian keeps one link that leads out, to /etc/localtime.
bool stays_in_database(std::string_view name) {
  constexpr std::size_t longest = 255;
  constexpr std::string_view allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-/";
  return name.size() <= longest && name.find_first_not_of(allowed) == std::string_view::npos &&
         !name.starts_with('/') && name.find("//") == std::string_view::npos && !name.ends_with("localtime");
}

std::optional<cctz::time_zone> find_zone(std::string_view name) {
  if (name == "UTC") return cctz::utc_time_zone();  // needs no database
  std::error_code error;
  cctz::time_zone zone;
  // cctz remembers for good each name that it is asked for, so it is asked only for files that exist.
  if (stays_in_database(name) && fs::is_regular_file(database() / name, error) &&
      cctz::load_time_zone(std::string(name), &zone)) {
    return zone;
  }
  return std::nullopt;
}

std::optional<fs::path> entry_ignoring_case(const fs::path& folder, std::string_view name) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (equal_ignoring_case(entry->path().filename().native(), name)) return entry->path().filename();
  }
  return std::nullopt;
}

// The zone that differs from `name` only in letter case, or in blanks for underscores.
std::optional<std::string> intended_zone(std::string name) {
  std::ranges::replace(name, ' ', '_');
  if (!stays_in_database(name)) return std::nullopt;
  fs::path spelling;
  for (const fs::path& part : fs::path(name)) {
    const auto entry = entry_ignoring_case(database() / spelling, part.native());
    if (!entry) return std::nullopt;
    spelling /= *entry;
  }
  return find_zone(spelling.native()) ? std::optional(spelling.string()) : std::nullopt;
}

std::string advice_for(std::string_view name) {
  std::error_code error;
  if (!fs::is_directory(database(), error)) {
    return "there is no zone database in " + quote(database().native()) + ", so install tzdata or use UTC";
  }
  const auto intended = intended_zone(std::string(name.substr(0, 256)));
  return intended ? "letter case and underscores matter, so use " + quote(*intended) : valid_zones;
}

}  // namespace

cctz::time_zone load_named_zone(Token name) {
  if (name.empty()) name.refuse(Field::zone, std::string("the name is empty; ") + valid_zones);
  if (const auto zone = find_zone(name.text)) return *zone;
  name.refuse(Field::zone, name.quoted() + " is unknown; " + advice_for(name.text));
}

cctz::time_zone load_local_zone() {
  // cctz gives this very object for the name "UTC" and for a failure, and for nothing read from a file.
  const cctz::time_zone zone = cctz::local_time_zone();
  if (zone != cctz::utc_time_zone()) return zone;

  const char* const variable = std::getenv("TZ");
  std::string_view name = variable != nullptr ? variable : "localtime";
  if (name.starts_with(':')) name.remove_prefix(1);
  if (name.empty() || name == "UTC" || name == "UTC0") return zone;
  if (name != "localtime" && name != "/etc/localtime") {
    throw ParseError(Field::zone, 0,
                     "the TZ variable holds " + quote(name) + ", which is unknown; " + advice_for(name));
  }
  // A system that has chosen no zone, as many containers have not, keeps UTC.
  std::error_code error;
  if (!fs::exists(fs::symlink_status("/etc/localtime", error))) return zone;
  throw ParseError(Field::zone, 0, std::string("/etc/localtime cannot be read as a zone; ") + valid_zones);
}

}  // namespace horolog::cron
