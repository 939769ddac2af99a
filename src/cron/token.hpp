// A piece of an expression that knows its column, so that any step of parsing can point at it.
// Everything here is ASCII and ignores the locale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <horolog/cron/parse_error.hpp>

namespace horolog::cron {

inline constexpr std::string_view digits = "0123456789";
inline constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

[[nodiscard]] bool equal_ignoring_case(std::string_view a, std::string_view b) noexcept;

// In quotes, shortened, and with unprintable bytes escaped: safe for a terminal, a log or JSON.
[[nodiscard]] std::string quote(std::string_view text);

struct Token {
  std::string_view text;
  std::size_t column = 0;  // of its first byte; 0 if it is not part of the expression

  [[nodiscard]] bool empty() const noexcept { return text.empty(); }
  [[nodiscard]] bool contains(char c) const noexcept { return text.find(c) != std::string_view::npos; }
  [[nodiscard]] bool is(std::string_view word) const noexcept { return equal_ignoring_case(text, word); }
  [[nodiscard]] std::string quoted() const { return quote(text); }

  // The value, if this is all digits. One too large for the type gives its maximum.
  [[nodiscard]] std::optional<std::int64_t> number() const noexcept;

  // The pieces between its blanks.
  [[nodiscard]] std::vector<Token> words() const;

  // These cut a piece off the front and return it.
  Token take(std::size_t size) noexcept;
  Token take_while(std::string_view any_of) noexcept { return take(text.find_first_not_of(any_of)); }
  Token take_until(std::string_view any_of) noexcept { return take(text.find_first_of(any_of)); }

  // These cut the word off if it is there, in any case, and say whether it was.
  bool drop_prefix(std::string_view word) noexcept;
  bool drop_suffix(std::string_view word) noexcept;

  // Cuts blanks and line ends off both sides.
  void trim() noexcept;

  [[noreturn]] void refuse(Field field, std::string_view cause) const;
};

using Words = std::span<const Token>;

}  // namespace horolog::cron
