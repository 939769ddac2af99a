#include "cron/zone_loader.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

#include <horolog/detail/no_fork.hpp>

#include "cron/system_zone.hpp"

namespace horolog::cron {
namespace {

namespace fs = std::filesystem;

const char* const valid_zones = "use a name from the zone database, such as Europe/Berlin or UTC";

fs::path database() {
  const char* folder = std::getenv("TZDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/usr/share/zoneinfo";
}

// With no dot or leading slash, a name is no way out of the database. Debian keeps one link that leads out,
// to /etc/localtime.
bool stays_in_database(std::string_view name) {
  constexpr std::size_t longest = 255;
  constexpr std::string_view allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-/";
  return name.size() <= longest && name.find_first_not_of(allowed) == std::string_view::npos &&
         !name.starts_with('/') && name.find("//") == std::string_view::npos && !name.ends_with("localtime");
}

// These need no database, which many containers lack.
bool is_name_of_utc(std::string_view name) {
  constexpr std::array<std::string_view, 9> names{"UTC",  "UCT",   "Universal", "Zulu",     "GMT",
                                                  "GMT0", "GMT+0", "GMT-0",     "Greenwich"};
  constexpr std::string_view area = "Etc/";
  if (name.starts_with(area)) name.remove_prefix(area.size());
  return std::ranges::find(names, name) != names.end();
}

// Abseil refuses a path with "..", and takes one for whole only if it begins with a slash. On Windows, //./
// may stand before a drive letter.
std::string whole_path(const fs::path& file, std::error_code& error) {
  const std::string path = fs::canonical(file, error).generic_string();
  return path.starts_with('/') ? path : "//./" + path;
}

// Abseil remembers for good each name that it is asked for, so it is asked only for files that exist. It is
// given the whole path, so that what it remembers of one database is not taken for another.
std::optional<Zone> read_zone_file(const fs::path& file) {
  const horolog::detail::NoFork abseil_takes_locks;
  std::error_code error;
  absl::TimeZone zone;
  if (fs::is_regular_file(file, error) && absl::LoadTimeZone(whole_path(file, error), &zone))
    return Zone(zone);
  return std::nullopt;
}

std::optional<Zone> find_zone(std::string_view name) {
  if (is_name_of_utc(name)) return Zone(PosixRule());
  return stays_in_database(name) ? read_zone_file(database() / name) : std::nullopt;
}

std::optional<fs::path> entry_ignoring_case(const fs::path& folder, std::string_view name) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (equal_ignoring_case(entry->path().filename().string(), name)) return entry->path().filename();
  }
  return std::nullopt;
}

// The zone that differs from `name` only in letter case, or in blanks for underscores.
std::optional<std::string> intended_zone(std::string name) {
  std::ranges::replace(name, ' ', '_');
  if (!stays_in_database(name)) return std::nullopt;
  fs::path spelling;
  for (const fs::path& part : fs::path(name)) {
    const auto entry = entry_ignoring_case(database() / spelling, part.string());
    if (!entry) return std::nullopt;
    spelling /= *entry;
  }
  return find_zone(spelling.generic_string()) ? std::optional(spelling.generic_string()) : std::nullopt;
}

std::string advice_for(std::string_view name) {
  std::error_code error;
  if (!fs::is_directory(database(), error)) {
    return "there is no zone database in " + quote(database().string()) +
           ", so install tzdata, name its folder in TZDIR, or use UTC";
  }
  const auto intended = intended_zone(std::string(name.substr(0, 256)));
  return intended ? "letter case and underscores matter, so use " + quote(*intended) : valid_zones;
}

}  // namespace

Zone load_named_zone(Token name) {
  if (name.empty()) name.refuse(Field::zone, std::string("the name is empty; ") + valid_zones);
  if (const auto zone = find_zone(name.text)) return *zone;
  name.refuse(Field::zone, name.quoted() + " is unknown; " + advice_for(name.text));
}

// An image from which the database was removed may keep its link to UTC's file.
Zone load_zone_by_path(const fs::path& file) {
  if (const auto zone = read_zone_file(file)) return *zone;
  std::error_code error;
  if (!fs::exists(file, error)) {
    const fs::path target = fs::is_symlink(file, error) ? fs::read_symlink(file, error) : file;
    if (is_name_of_utc(target.filename().string())) return Zone(PosixRule());
  }
  throw ParseError(Field::zone, 0, quote(file.string()) + " cannot be read as a zone; " + valid_zones);
}

Zone load_prefix_zone(Token text) {
  if (const auto zone = find_zone(text.text)) return *zone;
  const auto rule = PosixRule::parse(text);
  if (!rule) return load_named_zone(text);
  const Token abbreviation = Token(text).take_while(letters);
  if ((abbreviation.is("UTC") || abbreviation.is("GMT")) && rule->offset_at(absl::UnixEpoch()).count() != 0) {
    text.refuse(Field::zone,
                text.quoted() + " is ambiguous, since POSIX counts hours west of Greenwich and most people " +
                    "count them east; " + valid_zones);
  }
  return Zone(*rule);
}

std::string_view local_zone_variable() noexcept {
  const char* const variable = std::getenv("TZ");
  Token value{variable != nullptr ? variable : ""};
  value.trim();
  value.drop_prefix(":");
  return value.text;
}

Zone load_local_zone() {
  if (std::getenv("TZ") == nullptr) return load_system_zone();
  const Token value{local_zone_variable()};
  if (value.empty()) return Zone(PosixRule());
  if (value.text == "localtime" || value.text == "/etc/localtime") return load_system_zone();
  if (value.text.starts_with('/')) return load_zone_by_path(value.text);
  if (const auto zone = find_zone(value.text)) return *zone;
  if (const auto rule = PosixRule::parse(value)) return Zone(*rule);
  value.refuse(Field::zone,
               "the TZ variable holds " + value.quoted() + ", which is unknown; " + advice_for(value.text));
}

}  // namespace horolog::cron
