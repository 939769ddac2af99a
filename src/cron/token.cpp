#include "cron/token.hpp"

#include <algorithm>
#include <charconv>

namespace horolog::cron {
namespace {

char to_lower(char c) noexcept { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

bool equal_ignoring_case(std::string_view a, std::string_view b) noexcept {
  return std::ranges::equal(a, b, {}, to_lower, to_lower);
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 48;
  constexpr std::string_view hex = "0123456789ABCDEF";
  std::string quoted = "\"";
  for (const char c : text.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte <= '~') {
      quoted += c;
    } else {
      quoted += {'\\', 'x', hex[byte / 16U], hex[byte % 16U]};
    }
  }
  return quoted + (text.size() > longest ? "...\"" : "\"");
}

std::optional<std::int64_t> Token::number() const noexcept {
  if (empty() || text.find_first_not_of(digits) != std::string_view::npos) return std::nullopt;
  std::int64_t value = INT64_MAX;  // from_chars leaves it alone on overflow
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::vector<Token> Token::words() const {
  std::vector<Token> found;
  Token rest = *this;
  for (rest.trim(); !rest.empty(); rest.trim()) found.push_back(rest.take_until(" \t"));
  return found;
}

Token Token::take(std::size_t size) noexcept {
  const Token front{text.substr(0, size), column};
  text.remove_prefix(front.text.size());
  if (column != 0) column += front.text.size();
  return front;
}

bool Token::drop_prefix(std::string_view word) noexcept {
  if (!equal_ignoring_case(text.substr(0, word.size()), word)) return false;
  take(word.size());
  return true;
}

bool Token::drop_suffix(std::string_view word) noexcept {
  if (text.size() < word.size() || !equal_ignoring_case(text.substr(text.size() - word.size()), word)) {
    return false;
  }
  text.remove_suffix(word.size());
  return true;
}

void Token::trim() noexcept {
  constexpr std::string_view padding = " \t\r\n";
  take_while(padding);
  if (!empty()) text = text.substr(0, text.find_last_not_of(padding) + 1);
}

void Token::refuse(Field field, std::string_view cause) const { throw ParseError(field, column, cause); }

}  // namespace horolog::cron
