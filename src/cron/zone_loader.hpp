// Finds time zones strictly. Abseil alone would open any path it is given, and take UTC for an unknown $TZ.
// All of these throw ParseError.
#pragma once

#include <filesystem>

#include "cron/token.hpp"
#include "cron/zone.hpp"

namespace horolog::cron {

// A name from the zone database.
[[nodiscard]] Zone load_named_zone(Token name);

// A zone file that may lie anywhere.
[[nodiscard]] Zone load_zone_by_path(const std::filesystem::path& file);

// What follows TZ= or CRON_TZ= in an expression: a name, or a POSIX rule.
[[nodiscard]] Zone load_prefix_zone(Token text);

// The TZ variable, which holds a name, a POSIX rule or a path; without it, the system's zone.
[[nodiscard]] Zone load_local_zone();

// What the TZ variable holds; empty without it.
[[nodiscard]] std::string_view local_zone_variable() noexcept;

}  // namespace horolog::cron
