#include "crontab/text.hpp"

#include <absl/strings/match.h>
#include <absl/time/time.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cstdio>

namespace horolog::crontab {
namespace {

struct Character {
  unsigned code;
  std::size_t size;
};

// Of valid UTF-8. Nothing above three bytes needs its code here.
Character first_character(std::string_view text) {
  const auto byte = [&](std::size_t i) { return unsigned{static_cast<unsigned char>(text[i])}; };
  if (byte(0) < 0x80) return {byte(0), 1};
  if (byte(0) < 0xE0) return {(byte(0) & 0x1FU) << 6U | (byte(1) & 0x3FU), 2};
  if (byte(0) < 0xF0) return {(byte(0) & 0x0FU) << 12U | (byte(1) & 0x3FU) << 6U | (byte(2) & 0x3FU), 3};
  return {0x10000, 4};
}

bool is_control(unsigned code) {
  const bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return (code < ' ' && code != '\t') || (code >= 0x7F && code <= 0x9F) || breaks_or_reorders;
}

}  // namespace

std::string_view without_blanks(std::string_view text) noexcept {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view take_word(std::string_view& text) noexcept {
  const auto skip_blanks = [&] { text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size())); };
  skip_blanks();
  const std::string_view word = text.substr(0, text.find_first_of(blanks));
  text.remove_prefix(word.size());
  skip_blanks();
  return word;
}

bool equals_in_any_case(std::string_view a, std::string_view b) noexcept {
  return absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

bool holds(std::string_view text, std::string_view part) noexcept {
  return text.find(part) != std::string_view::npos;
}

bool consists_of(std::string_view text, std::string_view characters) noexcept {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

std::string as_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
}

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
  const std::string valid = as_utf8(text);
  std::string shown;
  shown.reserve(valid.size());
  for (std::string_view rest = valid; !rest.empty();) {
    const Character character = first_character(rest);
    if (is_control(character.code)) {
      std::array<char, 16> escape{};
      std::snprintf(escape.data(), escape.size(), character.size == 1 ? "\\x%02x" : "\\u%04x",
                    character.code);
      shown += escape.data();
    } else {
      shown += rest.substr(0, character.size);
    }
    rest.remove_prefix(character.size);
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 48;
  return std::string("\"").append(text.substr(0, longest)).append(text.size() > longest ? "...\"" : "\"");
}

std::string counted(std::size_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

std::string utc_time(WallTime time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ",
                          absl::FromChrono(std::chrono::floor<std::chrono::milliseconds>(time)),
                          absl::UTCTimeZone());
}

std::string utc_time_with_millis(WallTime time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromChrono(time), absl::UTCTimeZone());
}

std::string span_text(std::chrono::nanoseconds span) {
  const auto millis = std::chrono::floor<std::chrono::milliseconds>(span);
  return millis.count() == 0 ? "0ms" : absl::FormatDuration(absl::FromChrono(millis));
}

}  // namespace horolog::crontab
