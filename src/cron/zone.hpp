// Converts between instants and local times, whether the rules come from a zone file or from a POSIX rule.
#pragma once

#include <absl/time/time.h>

#include <chrono>
#include <variant>

#include "cron/posix_rule.hpp"

namespace horolog::cron {

class Zone {
 public:
  explicit Zone(absl::TimeZone file) noexcept : rules_(file) {}
  explicit Zone(const PosixRule& rule) noexcept : rules_(rule) {}

  // East of Greenwich is positive.
  [[nodiscard]] std::chrono::seconds offset_at(absl::Time time) const noexcept {
    if (const auto* file = std::get_if<absl::TimeZone>(&rules_))
      return std::chrono::seconds(file->At(time).offset);
    return std::get_if<PosixRule>(&rules_)->offset_at(time);
  }

  [[nodiscard]] absl::CivilSecond local_time(absl::Time time) const noexcept {
    if (const auto* file = std::get_if<absl::TimeZone>(&rules_)) return file->At(time).cs;
    return absl::CivilSecond(1970) + (absl::ToUnixSeconds(time) + offset_at(time).count());
  }

  [[nodiscard]] absl::TimeZone::TimeInfo lookup(absl::CivilSecond local) const noexcept {
    if (const auto* file = std::get_if<absl::TimeZone>(&rules_)) return file->At(local);
    return std::get_if<PosixRule>(&rules_)->lookup(local);
  }

 private:
  std::variant<absl::TimeZone, PosixRule> rules_;
};

}  // namespace horolog::cron
